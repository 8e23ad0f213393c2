"""Turning the bytes of each format into text. This code runs in the child process of `convert.py`."""
