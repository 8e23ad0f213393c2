"""The built-in scorers say whether an answer to a task from a file is right."""
