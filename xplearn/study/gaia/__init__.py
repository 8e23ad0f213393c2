"""The GAIA arm: learn from one slice of the tasks, then run another with and without what was learned."""
