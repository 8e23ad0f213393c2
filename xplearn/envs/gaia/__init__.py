"""GAIA: its tasks, its scorer, and the tools that an agent may use on them."""
