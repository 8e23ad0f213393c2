"""GAIA: the data set and its scorer, a solver with tools, and a store of what it learned."""
