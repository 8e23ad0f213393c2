"""Compiled tables give the same results as the Q-learner in a treasure hunt, much faster."""
