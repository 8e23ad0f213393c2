"""A report repeats much of its text, such as a playbook in every prompt. A pool holds each line of it once."""

import re
import zlib

_AFTER_A_LINE_OR_AROUND_A_TEXT = re.compile(r"(?<=\n)|(?<=<pre>)|(?=</pre>)")
LINES_A_GROUP = 16
BYTES_A_NUMBER = 6

Part = str | tuple[int, ...]
"""A part is a line, or the numbers of the parts that it is made of."""


class TextPool:
    def __init__(self) -> None:
        self._numbers: dict[Part, int] = {}
        self.size = 0
        """The parts take about this many bytes as JSON."""

    def parts(self) -> list[Part]:
        return list(self._numbers)

    def add(self, html: str) -> int:
        """Return the number of the part that holds this text.

        Lines are grouped, so that a long text that changed a little costs little. A group ends at a line with a round
        checksum, so equal passages make equal groups wherever they begin.
        """
        groups: list[list[int]] = [[]]
        for line in filter(None, _AFTER_A_LINE_OR_AROUND_A_TEXT.split(html)):
            groups[-1].append(self._number(line))
            if zlib.crc32(line.encode(errors="replace")) % LINES_A_GROUP == 0:
                groups.append([])
        return self._number(tuple(self._number(tuple(group)) for group in groups))

    def _number(self, part: Part) -> int:
        if part not in self._numbers:
            self._numbers[part] = len(self._numbers)
            self.size += len(part.encode(errors="replace")) if isinstance(part, str) else BYTES_A_NUMBER * len(part)
        return self._numbers[part]
