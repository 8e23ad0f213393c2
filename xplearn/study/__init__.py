"""The arms in this package let a method learn in an environment, and compare the results."""
