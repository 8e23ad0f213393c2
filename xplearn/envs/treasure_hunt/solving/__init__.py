"""Solving a deterministic world by listing its states and analysing them."""
