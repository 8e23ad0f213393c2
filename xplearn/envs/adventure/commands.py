"""Text may reach an emulator only if it is one command that acts inside the story."""

import re

MAX_LENGTH = 100  # what the oldest stories' input buffers hold

_QUOTES = str.maketrans("‘’“”", "''\"\"")
# The emulator reads a backslash as the start of a hot key.
_PLAIN = re.compile(r"[ -\[\]-~]*")
_CHAIN = re.compile(r"(?<!\bmr)(?<!\bmrs)(?<!\bms)(?<!\bdr)\.\s*[^\s.]|\bthen\b")
# A parser ends a command at one of these only if its story's dictionary lists it as a separator of words.
STOPS = ";!?"
_SPEECH = re.compile(r'"[^"]*"')
# These write files, or ask a question that swallows the next command. `oops` could turn a typo into any of them.
# A parser starts a new command after a comma too, and the oldest read only six letters of a word.
_OUTSIDE = re.compile(
    r"""(^|[,.;!?"]|\b(and|then)\b)\W*(save|quit|q|die|undo|oops|o|replay|recording\w*|"""
    r"(restar|restor|script|unscri|noscri|transcrip)\w*)(?![\w'-])|(^|\s)[#$][a-z]"
)
# These open menus, which go on reading single keys.
_MENUS = re.compile(r"\W*(help|hints?|clues?|about|info|menu|credits?|instructions|walkthr\w*)\W*")
# TextWorld follows the game by reading traces, which these turn off. So does `again`, right after a reset.
_TEXTWORLD = re.compile(r"\btw-|print.state|\brestrict\b|(^|,)\W*(g|again|actions|rules|test)\W*($|,| (on|off|all)\b)")


def as_typed(text: str) -> str:
    """Return the text with straight quotes and single spaces, as an emulator is sent it."""
    return " ".join(text.translate(_QUOTES).split())


def stops_in(story: bytes) -> str:
    """Return the marks besides the period that can end a command in this story file."""
    dictionary = int.from_bytes(story[8:10])  # the header has its address, and it begins with the separators
    separators = story[dictionary + 1 : dictionary + 1 + story[dictionary]]
    return "".join(mark for mark in STOPS if ord(mark) in separators)


def objection(text: str, textworld: bool = False, stops: str = STOPS) -> str | None:
    """Return why the text is not sent, as the player is told. An empty line is sent: some stories wait for one."""
    command = as_typed(text).lower()
    if len(command) > MAX_LENGTH:
        return f"A command has at most {MAX_LENGTH} characters."
    if not _PLAIN.fullmatch(command) or not as_typed(text).isascii():
        return "A command has only ASCII letters, digits and punctuation, and no backslash."
    sentences = _SPEECH.sub("", command).translate(str.maketrans(dict.fromkeys(stops, ".")))
    if len(text.strip().splitlines()) > 1 or _CHAIN.search(sentences):
        return "Give one command at a time."
    if _OUTSIDE.search(command) or _MENUS.fullmatch(command) or (textworld and _TEXTWORLD.search(command)):
        return "That command acts outside the story, and is turned off."
    return None
