"""Finding the final answer in a model's reply."""

import re

# In capitals anywhere; otherwise only where it opens a line or a sentence, since prose speaks of final answers too.
_LABEL = re.compile(
    r"(?:FINAL[ _]ANSWER|(?:^|(?<=[.!?] ))[*_#> ]{0,9}(?i:final[ _]answer))[*_`]{0,3} ?[:：]", re.MULTILINE
)
_MARKED = re.compile(r"(?:(\*{1,3}|_{1,2}|`)(.+)\1|(.+)\*\*)[.。]?")


def split_answer(content: str) -> tuple[str, str | None]:
    """The text before the last `FINAL ANSWER:`, and the line after it without markdown around it."""
    visible = content.rpartition("</think>")[2]
    *before, answer = _LABEL.split(visible)
    if not before:
        return content, None
    lines = [line.strip() for line in re.sub(r"^\*{1,3}(?=\s)|```\w*\n", "", answer).splitlines()]
    line = next(filter(None, lines), "")
    while marked := _MARKED.fullmatch(line):
        line = (marked[2] or marked[3]).strip()
    return before[0].rstrip("*_#` \n").strip(), line
