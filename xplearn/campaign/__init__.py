"""This package holds campaign definitions, the one runner, and the evidence that it builds."""
