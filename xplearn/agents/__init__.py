"""Agents choose and learn. They get a seeded generator and a recorded client, and never print."""
