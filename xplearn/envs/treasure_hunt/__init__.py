"""The treasure hunt is the book's game. This package has its rules, its worlds, and a solver for them."""
