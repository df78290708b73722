"""Cells and rows, and what a record remembers of the sheet that it was read from."""

import json
import sys
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

from spanloom.formats.sheets.number_formats import shown_date, shown_number
from spanloom.text.doc import Doc, Source

FORMATS = ("csv", "tsv", "xlsx")

AS_TEXT = "@"  # the number format under which a typed 3月5日 does not turn into a date
_LOCAL_DATE = "mm-dd-yy"  # stands for the short date of whichever computer opens the file


class Cell(NamedTuple):
    value: Any = None
    format: str = "General"  # a workbook's number format

    @property
    def text(self) -> str:
        if self.value is None or type(self.value) is str:
            return self.value or ""
        match self.value:
            case bool():
                return str(self.value).upper()
            case int() if not self.format.strip("0"):  # a code such as 00042
                return str(self.value).zfill(len(self.format))
            case datetime() if self.value.time() == time() and not self.value.tzinfo:
                return self.value.date().isoformat()
            case str() | int() | float() | Decimal() | date() | time() | timedelta():
                return str(self.value)
        return json.dumps(self.value, ensure_ascii=False, default=str)

    @property
    def number(self) -> Any:
        """The number that the cell holds, even as text, or else its value."""
        try:
            number = float(self.text)
        except ValueError:
            return self.value
        return int(number) if number.is_integer() else number

    @property
    def shown(self) -> str:
        """As the sheet shows it, which unlike `text` may round a number or leave out part of a date."""
        if type(self.value) in (int, float):
            return shown_number(self.value, self.format)
        if isinstance(self.value, date | time) and self.format not in ("General", _LOCAL_DATE):
            return shown_date(self.value, self.format)
        return self.text


EMPTY = Cell()
Cells = Sequence[Cell]
NumberedRow = tuple[int, Cells]


class Merge(NamedTuple):
    """The first and last column of a range of cells, from 0, and its first and last row, from 1."""

    left: int
    top: int
    right: int
    bottom: int


class OutputRow(NamedTuple):
    cells: Cells
    marked: bool = False  # for review
    hidden: bool = False


@dataclass(frozen=True)
class Worksheet:
    """One sheet of a workbook file. Rows are counted from 1, and columns from 0."""

    path: Path
    name: str
    version: tuple[int, int]  # the file's size and time of change when it was read
    hidden_rows: Collection[int]
    hidden_columns: Collection[int]


@dataclass(eq=False)
class Sheet:
    """What the records of one sheet share. Columns go by their key in `meta`, and the text's by "text"."""

    headings: dict[str, Cell] = field(default_factory=dict)
    hidden: set[str] = field(default_factory=set)
    label_keys: Collection[str] = ()  # the columns of `meta` that were read as labels too
    title: Sequence[OutputRow] = ()  # the rows above the header
    header_line: int = 1
    our_columns: Mapping[str, int] = field(default_factory=dict)  # by heading: those that `meta` leaves out
    predicted: set[str] = field(
        default_factory=set
    )  # the labels of the scored spans that it was written with
    language: str | None = None  # of the headings that we added beside a column for each label
    worksheet: Worksheet | None = None  # none for CSV
    others: Sequence[str] = ()  # the names of the workbook's other sheets
    records: int | None = None  # how many, once the sheet has been read to its end with a row for each


@dataclass(frozen=True, slots=True)
class SheetRow(Source):
    """The source of a record that was read from a sheet, from which a sheet writer restores its look."""

    sheet: Sheet = field(compare=False, repr=False)
    cells: Mapping[str, Cell] = field(compare=False, repr=False)  # as they were read, by key
    gap: int = 0  # how many empty rows came just before
    hidden: bool = False


def detach_from_sheet(doc: Doc) -> Doc:
    """The record without its sheet's headings, title and label columns. What was hidden stays so."""
    if not isinstance(row := doc.source, SheetRow):
        return doc
    meta = {key: value for key, value in doc.meta.items() if key not in row.sheet.label_keys}
    return replace(doc, meta=meta, source=replace(row, sheet=Sheet(hidden=row.sheet.hidden), gap=0))


def plain_value(value: Any) -> Any:
    """Python's own form of a NumPy or pandas value. Whatever stands for a missing one is `None`."""
    if value is None or type(value) in (str, int, bool):
        return value
    # A value cannot come from a library that nobody has imported.
    if (numpy := sys.modules.get("numpy")) and isinstance(value, numpy.generic | numpy.ndarray):
        if isinstance(value, numpy.floating):
            value = float(str(value))  # float32's 0.1 would otherwise widen to 0.10000000149
        elif value.dtype.kind in "mM":  # in nanoseconds, it would become a bare integer
            value = value.astype(f"{value.dtype.kind}8[us]").tolist()
        else:
            value = value.tolist()
    if (pandas := sys.modules.get("pandas")) and (value is pandas.NA or value is pandas.NaT):
        return None
    match value:
        case float() | Decimal() if value != value:
            return None
        case list() | tuple():
            return list(map(plain_value, value))
        case dict():
            return {plain_value(key): plain_value(item) for key, item in value.items()}
    return value


def is_blank(cells: Cells) -> bool:
    return not any(cell.text.strip() for cell in cells)
