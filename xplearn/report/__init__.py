"""Evidence made readable."""
