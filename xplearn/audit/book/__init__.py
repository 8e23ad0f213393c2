"""The audit of the record that the book's own program writes for Experiment 7-2."""
