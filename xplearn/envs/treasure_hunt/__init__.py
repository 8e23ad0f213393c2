"""The book's treasure hunt: its rules, its worlds, and a solver for them."""
