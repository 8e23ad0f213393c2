"""Working a deterministic world out in full: its states, and what they show."""
