"""This package serves games and runs to other programs and to people."""
