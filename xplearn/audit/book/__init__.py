"""This package audits the record that the book's own program writes for Experiment 7-2."""
