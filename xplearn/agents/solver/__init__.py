"""The solver is the plain model agent for tasks. It may call tools, and ends with an answer."""
