"""The arms in this package run a user's own function or program."""
