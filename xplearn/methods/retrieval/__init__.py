"""Retrieval finds texts like a given one, by their meaning or by their words."""

DEFAULT_EMBEDDING_MODEL = "all-MiniLM-L6-v2"
