"""Text adventures behind one protocol: the treasure hunt, story files on Jericho, and TextWorld games."""
