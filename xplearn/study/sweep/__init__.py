"""The sweep arm: another arm, run under each of many seeds."""
