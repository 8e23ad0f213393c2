"""The arms that let a method learn in an environment, and that compare the results."""
