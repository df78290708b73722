"""What reading and writing sheets share: cells, rows, and the headings of the columns that we add."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Any, NamedTuple

# The last column of every sheet that we write. Each cell is JSON, and holds what the other cells cannot
# say: which columns are labels, and where the spans stand. A column outlives sorting and "Save as CSV".
NOTES = "spanloom"
SPAN_COLUMNS = ("label", "span", "start", "end", "score")
NORMALIZED, LOWEST, REVIEW, SOURCE = "normalized", "lowest probability", "review", "source"
# Keys of the notes. A user's own column may be headed "source" or "intent" too, so ours are named there.
CLASS_COLUMNS, SOURCE_COLUMN = "class_columns", "source_column"
_OURS = " (spanloom)"


class Cell(NamedTuple):
    value: Any = None
    format: str = "General"  # a workbook's number format

    @property
    def text(self) -> str:
        match self.value:
            case None:
                return ""
            case bool():
                return str(self.value).upper()
            case int() if not self.format.strip("0"):  # a code such as 00042
                return str(self.value).zfill(len(self.format))
            case datetime() if self.value.time() == time() and not self.value.tzinfo:
                return self.value.date().isoformat()
            case str() | int() | float() | date() | time() | timedelta():
                return str(self.value)
        return json.dumps(self.value, ensure_ascii=False, default=str)


Cells = Sequence[Cell]
NumberedRow = tuple[int, Cells]


@dataclass(frozen=True)
class Look:
    """How a record stood in its sheet. Columns go by their key in `meta`, and the text's by "text"."""

    headings: Mapping[str, Cell]
    formats: Mapping[str, str]
    title: Sequence[Cells]  # the rows above the header
    gap: int  # how many empty rows came just before


class Row(dict[str, Any]):
    """The `meta` of a record read from a sheet. Only a sheet writer sees more in it than a dict."""

    look: Look


def is_blank(cells: Cells) -> bool:
    return not any(cell.text.strip() for cell in cells)


def free_heading(name: str, taken: Collection[str]) -> str:
    """The heading for a column that we add, which never repeats one of the user's."""
    while name in taken:
        name += _OURS
    return name


def plain_heading(heading: str) -> str:
    """Undo `free_heading`."""
    return heading.partition(_OURS)[0]
