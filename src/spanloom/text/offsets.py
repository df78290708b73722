"""The other ways in which tools count offsets, and how to tell that a file has used one."""

import re
from bisect import bisect_left
from functools import cached_property

from spanloom.text.doc import offset_fault

_ASTRAL = re.compile("[\U00010000-\U0010ffff]")


class Utf16:
    """Converts between a text's code points and its UTF-16 units, as JavaScript and Java count them."""

    def __init__(self, text: str) -> None:
        self._astral = [match.start() for match in _ASTRAL.finditer(text)]

    @cached_property
    def _pairs(self) -> list[int]:
        return [offset + earlier for earlier, offset in enumerate(self._astral)]

    def to_units(self, offset: int) -> int:
        return offset + bisect_left(self._astral, offset)

    def to_points(self, offset: int) -> int | None:
        """`None` for an offset that splits a surrogate pair."""
        earlier = bisect_left(self._pairs, offset)
        return None if earlier and self._pairs[earlier - 1] == offset - 1 else offset - earlier


def likely_cause(text: str, start: int, end: int, quoted: str) -> str | None:
    """A way of counting under which these impossible offsets would fit, and what to do about it."""
    if (quoted or start == end) and not offset_fault(text, start, end + 1, quoted):
        return "It fits if the end is inclusive: if so, pass --inclusive-ends."
    utf16 = Utf16(text)
    first, stop = utf16.to_points(start), utf16.to_points(end)
    if first is not None and stop is not None and not offset_fault(text, first, stop, quoted):
        return "The offsets fit UTF-16: if that is how they were counted, pass --offsets utf-16."
    if quoted and text.replace("\r\n", "\n")[start:end] == quoted.replace("\r\n", "\n"):
        return "It fits if CRLF counts as one character: if so, change the text's line ends to LF."
    return None
