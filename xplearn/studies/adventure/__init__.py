"""A study can play a text adventure, whose replies it records."""
