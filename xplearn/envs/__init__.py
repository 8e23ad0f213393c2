"""Environments are the games and tasks in which agents act."""
