"""Retrieval finds texts like a given one, by their meaning or by their words."""
