"""An audit checks one of our runs, or another program's record. A bundle carries a run to its reviewer."""
