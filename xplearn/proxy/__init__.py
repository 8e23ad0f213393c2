"""The proxy stands between a user's program and the network, and records or replays all its HTTP."""
