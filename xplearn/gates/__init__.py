"""This package holds gates, which say whether a run followed its protocol, and claims, which state expectations."""
