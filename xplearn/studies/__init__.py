"""A study puts the same tasks, or the same game, to several ways of learning."""
