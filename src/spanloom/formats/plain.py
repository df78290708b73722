"""Plain text, which has no labels. A record is a line, a paragraph or the whole file."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from spanloom.formats.reading import Line, Reading
from spanloom.text.doc import Doc


def read(reading: Reading) -> Iterator[Doc]:
    """A blank line is a record too, so that line N of the output belongs to line N of the input."""
    if reading.options.record == "file":
        yield _doc(reading, reading.lines(), ends="")
    elif reading.options.record == "paragraph":
        for blank, lines in groupby(reading.lines(), lambda line: line[1].isspace()):
            if not blank:
                yield _doc(reading, lines)
    else:
        for number, line in reading.lines():
            yield Doc(line.rstrip("\r\n"), covers=(), source=reading.source(number))


def _doc(reading: Reading, lines: Iterable[Line], ends: str = "\r\n") -> Doc:
    first, size, pieces = 0, 0, []
    for number, line in lines:
        first, size = first or number, size + len(line)
        reading.check_size(first, size)
        pieces.append(line)
    return Doc("".join(pieces).rstrip(ends), covers=(), source=reading.source(first or 1))
