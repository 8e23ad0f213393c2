"""The store of lessons from solved tasks, and their retrieval."""
