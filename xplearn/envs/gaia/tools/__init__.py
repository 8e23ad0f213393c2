"""What the solver can do besides thinking. All of it runs live only; replay reads the recorded results."""
