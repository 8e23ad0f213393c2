"""A user's program, or their agent, is started behind the proxy with these variables and hooks."""
