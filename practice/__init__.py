"""Builds the practice set, which is model-written and is not GAIA. Run `python -m practice` in the checkout."""
