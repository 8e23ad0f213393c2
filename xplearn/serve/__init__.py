"""Games and runs, served to other programs and to people."""
