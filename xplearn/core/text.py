"""This module escapes untrusted text for display, and normalises commands and names for comparison."""

import re

# Control characters, line separators, and the marks that reverse the direction of text.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def visible(text: str, keep: str = "") -> str:
    return _UNSAFE.sub(lambda found: found[0] if found[0] in keep else found[0].encode("unicode_escape").decode(), text)


def tidy(text: str) -> str:
    """Return a command or a name in the form in which games compare them."""
    return " ".join(text.lower().replace("’", "'").split())
