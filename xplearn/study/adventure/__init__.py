"""The JitRL arm plays one game again and again, under each of some seeds."""
