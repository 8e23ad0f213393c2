"""This package holds what all others use: errors, events, files, canonical JSON and the loading of users' code."""
