"""The proxy stands between a user's program and its providers, and records or replays the calls."""
