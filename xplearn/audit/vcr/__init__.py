"""Standard vcrpy cassettes from any source can be audited, and our runs can be exported in that format."""
