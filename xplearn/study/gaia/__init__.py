"""The GAIA arm learns from one slice of the tasks, then runs another with and without what was learned."""
