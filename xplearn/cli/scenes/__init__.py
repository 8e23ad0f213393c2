"""What each kind of agent did, step by step, in words for the terminal."""
