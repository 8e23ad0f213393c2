"""Serving games and runs to other programs and to people."""
