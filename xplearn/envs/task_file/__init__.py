"""A user's own tasks are read from a file, as it was published or saved."""
