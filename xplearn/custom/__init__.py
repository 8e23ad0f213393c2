"""The arm that runs a user's own function."""
