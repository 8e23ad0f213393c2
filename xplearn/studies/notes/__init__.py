"""These notes tell a reviewer of ways in which a study may mislead, though it passes every check."""
