"""Telling how a column file is laid out: its separator, and which columns hold tokens and tags."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from spanloom.errors import quote
from spanloom.formats.reading import Line, Reading
from spanloom.text.schemes import parse_tag

Splitter = Callable[[str], list[str]]

DOCUMENT_MARK = "-DOCSTART-"
_SPACES = re.compile(" +")


def _by_white_space(line: str) -> list[str]:
    """Tabs if the row has any, else spaces. Only these two separate: U+3000 is a token like any other."""
    line = line.rstrip(" \t")
    if "\t" in line:
        first, *rest = line.split("\t")
        return [first.strip(" ") or first, *filter(None, (cell.strip(" ") for cell in rest))]
    cells = _SPACES.split(line.lstrip(" "))
    return [" ", *cells] if line[:1] == " " and len(cells) == 1 else cells


def _by(delimiter: str) -> Splitter:
    def split(line: str) -> list[str]:
        try:
            first, *rest = next(csv.reader([line], delimiter=delimiter, strict=True))
        except csv.Error:  # a quotation mark that is a token, in a file that quotes nothing
            first, *rest = line.split(delimiter)
        if line.startswith(delimiter * 2):  # and so is the delimiter
            first, rest = delimiter, rest[1:]
        return [first.strip(" ") or first, *filter(None, map(str.strip, rest))]

    return split


_SPLITTERS = {" \t": _by_white_space} | {delimiter: _by(delimiter) for delimiter in ",;|"}


@dataclass(frozen=True)
class Layout:
    separators: str
    width: int
    token: int
    tag: int

    def is_blank(self, line: str) -> bool:
        return not line.strip().strip(self.separators)

    def split(self, line: str) -> list[str]:
        cells = _SPLITTERS[self.separators](line)
        # Among several columns, a token that is a space shows only as a row one cell short.
        return [" ", *cells] if line[0] == " " and len(cells) == self.width - 1 else cells


def looks_like_columns(reading: Reading) -> bool:
    """Whether most rows have a tag in the same column. A line of prose that ends in "I-95" is not enough."""
    _, rows = _best_split(reading.head)
    tagged = max(_tags_by_column(rows).values(), default=0)
    plain = sum(len(cells[0]) == 1 or "O" in cells for _, cells in rows)
    return (
        2 * tagged >= len(rows) > 0
        and (tagged > 1 or plain > 0)
        and 2 * _commonest_width(rows)[1] >= len(rows)
    )


def find_layout(reading: Reading) -> Layout:
    separators, rows = _best_split(reading.head)
    options, tagged = reading.options, _tags_by_column(rows)
    if not rows:
        return Layout(separators, 2, 0, 1)
    width, _ = _commonest_width([row for row in rows if any(map(parse_tag, row[1][1:]))] or rows)
    line, cells = next(row for row in rows if len(row[1]) == width)
    tag = (options.tag_column or width) - 1
    if width == 1:
        raise reading.error(
            line, f"{quote(cells[0])} has no tag. A row is a token, a space or tab, and a tag."
        )
    if max(tag + 1, options.token_column or 0) > width:
        raise reading.error(
            line, f"rows have {width} columns. Give --tag-column and --token-column from 1 to {width}."
        )
    if not tagged[tag] or 2 * tagged[tag] < max(tagged.values()):
        remedy = "If another does, name it with --tag-column; if this is plain text, pass --from text."
        if tagged:
            column = max(tagged, key=lambda column: (tagged[column], column)) + 1
            remedy = f"Column {column} does: pass --tag-column {column}."
        raise reading.error(
            line, f"column {tag + 1} holds {quote(cells[tag])}, not tags such as O and B-PER. {remedy}"
        )
    token = (
        options.token_column - 1 if options.token_column else int(tag == 0 or (tag > 1 and _numbered(rows)))
    )
    return Layout(separators, width, token, tag)


Rows = Sequence[tuple[int, list[str]]]


def _best_split(head: Iterable[Line]) -> tuple[str, Rows]:
    """The separator under which the most rows show a tag, and the rows, less what may be comments."""
    lines = [(number, line.rstrip("\r\n")[:1000]) for number, line in head if line.strip()]
    lines = [line for line in lines if not line[1].startswith(("#", DOCUMENT_MARK))] or lines
    splits = {
        separators: [(number, split(line)) for number, line in lines if line.strip(separators)]
        for separators, split in _SPLITTERS.items()
    }
    return max(splits.items(), key=lambda split: max(_tags_by_column(split[1]).values(), default=0))


def _tags_by_column(rows: Rows) -> Counter[int]:
    return Counter(
        column for _, cells in rows if len(cells) > 1 for column, cell in enumerate(cells) if parse_tag(cell)
    )


def _commonest_width(rows: Rows) -> tuple[int, int]:
    return Counter(len(cells) for _, cells in rows).most_common(1)[0]


def _numbered(rows: Rows) -> bool:
    """Whether the first column only counts each sentence's tokens."""
    if not all(cells[0].isdecimal() for _, cells in rows):
        return False
    numbers = [int(cells[0]) for _, cells in rows]
    return numbers[0] <= 1 and all(b in (a + 1, numbers[0]) for a, b in pairwise(numbers))
