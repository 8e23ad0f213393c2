"""The JitRL arm: one game, played again and again under each of some seeds."""
