"""A user's own agent runs unchanged in worker processes, behind the proxy."""
