"""The book's own program writes a record of Experiment 7-2, which these modules audit."""
