"""Rows of cells from and to CSV and TSV."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice

from spanloom.formats.reading import MAX_RECORD_LENGTH, Line, Reading
from spanloom.formats.sheets.cells import Cell, Cells, NumberedRow, OutputRow
from spanloom.formats.writing import Writing

HEADER_WITHIN = 50  # rows

_DELIMITERS = "\t,;|，"  # a tie goes to the tab, so that a file of one column may have bare commas
_HINT = re.compile(r"sep=.\s*", re.IGNORECASE)  # a first line that names the delimiter to Excel
_FENCE = re.compile(r"```\w*\s*")
_FORMULA = re.compile(r"'*(\s*[=+\-@＝＋－＠]|[\t\r])")
_NUMBER = re.compile(r"-\d[\d,]*(\.\d+)?(e[+-]?\d+)?%?|-+", re.ASCII)
_UNWRITABLE = re.compile("[\0\ud800-\udfff]")


def dialect(reading: Reading, is_header: Callable[[Cells], bool]) -> tuple[str, bool]:
    """The delimiter that makes the widest header, and whether a space follows it.

    With no header, it is one that cuts over half of the rows alike, so that an error can quote the headings.
    """
    best, chosen = (False, 0), ("\t", False)
    for delimiter in _DELIMITERS:
        lines = (line[:10_000] for _, line in reading.head)
        widths: Counter[int] = Counter()
        with suppress(csv.Error):
            for row in islice(csv.reader(lines, delimiter=delimiter), HEADER_WITHIN):
                found = is_header([Cell(cell.strip(' "')) for cell in row])
                widths[len(row)] += 1
                if (rank := (found, len(row) if found else widths[len(row)] * min(len(row), 2))) > best:
                    spaced = len(row) > 1 and all(cell.startswith(" ") for cell in row[1:])
                    best, chosen = rank, (delimiter, spaced)
                if found:
                    break
    return chosen


def rows(reading: Reading, lines: Iterable[Line], delimiter: str, spaced: bool) -> Iterator[NumberedRow]:
    """Each row with the line on which it starts."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_LENGTH))
    reader = csv.reader(
        ("" if number == 1 and _HINT.fullmatch(line) else line for number, line in lines),
        delimiter=delimiter,
        skipinitialspace=spaced,
        strict=True,
    )
    start, fenced = 1, any(_FENCE.fullmatch(line) for _, line in reading.head[:1])
    try:
        for row in reader:
            if not (fenced and len(row) == 1 and _FENCE.fullmatch(row[0])):  # as copied from Markdown
                yield start, [Cell(cell or None) for cell in row]
            start = reader.line_num + 1
    except csv.Error as error:
        raise reading.error(
            start,
            f"a cell's quotation marks do not pair up ({error}). Put the whole cell in quotation marks "
            "and double those inside it, or save the sheet as .xlsx.",
        ) from None


def write(table: Iterable[OutputRow], writing: Writing) -> None:
    with writing.open() as file:
        if writing.path:
            file.write("\ufeff")  # without it, Excel shows Chinese as mojibake
        writer = csv.writer(file, delimiter="\t" if writing.format == "tsv" else ",")
        writer.writerows([_escape_formula(cell.text) for cell in row.cells] for row in table)


def fit(text: str) -> str:
    """As much of the text as a cell can hold."""
    return _UNWRITABLE.sub("\ufffd", text)


def unescape_formula(cell: Cell) -> Cell:
    """A cell of a file that we wrote, as it was before `_escape_formula`."""
    value = cell.value
    return Cell(value[1:]) if isinstance(value, str) and value[:1] == "'" and _FORMULA.match(value) else cell


def _escape_formula(text: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text
