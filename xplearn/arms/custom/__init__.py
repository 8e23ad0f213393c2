"""The arm that runs a researcher's own function."""
