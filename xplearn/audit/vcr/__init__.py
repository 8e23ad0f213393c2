"""This package audits standard vcrpy cassettes from any source, and exports our runs in that format."""
