"""The treasure hunt, story files on Jericho, and TextWorld games all have one protocol as text adventures."""
