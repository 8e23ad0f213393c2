"""Turning the bytes of each format into text. This code runs in the child process that `convert.py` is."""
