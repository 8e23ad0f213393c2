"""The games that agents play."""
