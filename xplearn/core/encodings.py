"""Users save text in many encodings, and a file does not say in which."""

# The encodings that people save files in today. With rarer ones as candidates, short files are often misread.
_ENCODINGS = [
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "mac-roman", "iso-8859-1"),
    *(f"cp{number}" for number in (874, 932, 949, *range(1250, 1258))),
    *("gb18030", "big5", "euc-jp", "koi8-r", "iso-8859-2"),
]


def encoding_of(content: bytes) -> str:
    import chardet

    return chardet.detect(content, max_bytes=len(content) or 1, include_encodings=_ENCODINGS)["encoding"] or "utf-8"
