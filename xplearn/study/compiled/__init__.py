"""The Q-learner and the treasure hunt as compiled tables, which give the same results much faster."""
