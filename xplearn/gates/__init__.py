"""Gates say whether a run followed its protocol; claims say what was expected of it."""
