"""A study can take its tasks from GAIA or the practice set, and give the agent their tools."""
