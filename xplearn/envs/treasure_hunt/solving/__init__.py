"""A deterministic world is solved by listing its states and analysing them."""
