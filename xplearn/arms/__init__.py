"""One kind of arm a file: its settings, its run, its result and its own gates."""
