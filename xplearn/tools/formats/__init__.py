"""These modules turn the bytes of each format into text. They run in the child process of `convert.py`."""
