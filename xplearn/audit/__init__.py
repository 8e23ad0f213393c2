"""Checks of our runs and of others' records, and the bundles in which runs are handed over."""
