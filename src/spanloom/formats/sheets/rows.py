"""A sheet's header and rows, with our notes parsed and the user's own cells kept as `meta`."""

import json
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from spanloom.errors import quote
from spanloom.formats.json.records import Record
from spanloom.formats.reading import Reading
from spanloom.formats.sheets.cells import (
    EMPTY,
    Cell,
    Cells,
    Merge,
    NumberedRow,
    OutputRow,
    Sheet,
    SheetRow,
    Worksheet,
    is_blank,
)
from spanloom.formats.sheets.reserved import (
    CLASS_COLUMNS,
    HEADINGS,
    LABELS,
    META_COLUMNS,
    NOTES,
    OWN_COLUMNS,
    PLACE,
    plain_heading,
)
from spanloom.text.doc import DOC_KEYS, Doc


@dataclass(frozen=True)
class Header:
    line: int
    cells: Cells
    text: int  # the column of texts
    title: Sequence[Cells]  # the rows above
    worksheet: Worksheet | None = None
    merges: Sequence[Merge] = ()
    other_sheets: Sequence[str] = ()
    translated: Mapping[str, str] = field(default_factory=dict)  # our headings, by their English

    def mapped(self, change: Callable[[Cell], Cell]) -> "Header":
        cells, *title = (list(map(change, row)) for row in (self.cells, *self.title))
        return replace(self, cells=cells, title=title)

    def ours(self, name: str) -> int | None:
        """The column that spanloom added under this name; the latest, if it added several."""
        if name in self.translated:
            return next(iter(columns_named(self.cells, self.translated[name])), None)
        headings = [(cell.text.strip(), column) for column, cell in enumerate(self.cells)]
        same = [pair for pair in headings if plain_heading(pair[0]).lower() == name.lower()]
        return max(same, key=lambda pair: (len(pair[0]), pair[1]))[1] if same else None

    def headed(self, heading: str | None) -> int | None:
        """The column that the notes name, unless it has been deleted or renamed."""
        return next((column for column, cell in enumerate(self.cells) if cell.text == heading), None)

    @property
    def notes(self) -> int | None:
        return next((at for at in columns_named(self.cells, NOTES)[-1:] if at != self.text), None)


@dataclass(frozen=True)
class DataRow:
    """A row that is not empty."""

    line: int
    cells: Cells
    text: str
    notes: Record
    gap: int  # how many empty rows came just before

    def __getitem__(self, column: int | None) -> Cell:
        return _cell(self.cells, column)


def _cell(cells: Cells, column: int | None) -> Cell:
    return cells[column] if column is not None and column < len(cells) else EMPTY


def folded(heading: str, limit: int | None = 200) -> str:
    return "".join(unicodedata.normalize("NFKC", heading[:limit]).casefold().split())


def columns_named(cells: Cells, name: str) -> list[int]:
    """The columns with this heading, or else with one that differs only in case, width or spaces."""
    exact = [column for column, cell in enumerate(cells) if cell.text == name]
    return exact or [column for column, cell in enumerate(cells) if folded(cell.text) == folded(name)]


def entries(reading: Reading, header: Header, rows: Iterable[NumberedRow]) -> Iterator[DataRow]:
    gap, notes_column = 0, header.notes
    for line, cells in rows:
        if is_blank(cells):
            gap += 1
            continue
        written = _cell(cells, notes_column).text
        if (notes := _notes(written) if written else {}) is None:
            cause = f"the {NOTES} column holds {quote(written)}, which is not what was written"
            remedy = "Empty the cell, or rename the column if it is yours."
            reading.fault("bad record", line, f"{cause}. {remedy}")
        else:
            yield DataRow(line, cells, _cell(cells, header.text).shown, notes, gap)
        gap = 0


def _notes(cell: str) -> Record | None:
    try:
        notes = json.loads(cell.strip() or "{}")
        for places in *notes.get("columns", {}).values(), [notes.get(PLACE, (0, 1))]:
            if not all(type(start) is type(end) is int and 0 <= start < end for start, end in places):
                return None
        headings = [*notes.get(CLASS_COLUMNS, {}).values(), *notes.get(OWN_COLUMNS, ())]
        headings += notes.get(HEADINGS, {}).values()
        if not all(isinstance(heading, str) for heading in (*headings, *notes.get(LABELS, ()))):
            return None
    except (ValueError, TypeError, AttributeError, RecursionError):
        return None
    return dict(notes)


class MetaColumns:
    """Keeps a row's cells as `meta`. Empty, repeated and reserved headings get a column number."""

    def __init__(self, header: Header, ours: Collection[int | None], labels: Mapping[str, int]) -> None:
        self._text, self._ours = header.text, ours
        self.hidden_rows = header.worksheet.hidden_rows if header.worksheet else ()
        self._keys: dict[int, str] = {}
        self._english = {header.ours(name): name for name in META_COLUMNS if name in header.translated}
        self._width = 0
        self.sheet = Sheet(
            title=[OutputRow(row, hidden=n in self.hidden_rows) for n, row in enumerate(header.title, 1)],
            header_line=header.line,
            our_columns={header.cells[column].text: column for column in ours if column is not None},
            worksheet=header.worksheet,
            others=header.other_sheets,
        )
        self._widen(header.cells)
        self.sheet.label_keys = {self._keys[column] for column in labels.values() if column in self._keys}

    def added_to(self, doc: Doc, entry: DataRow) -> Doc:
        if len(entry.cells) > self._width:
            self._widen([EMPTY] * len(entry.cells))
        cells = {key: entry[column] for column, key in self._keys.items()}
        meta = {key: cell.value for key, cell in cells.items() if key != "text"}
        self.sheet.predicted.update(entry.notes.get(LABELS, ()))
        at = doc.source
        assert at
        hidden = at.line in self.hidden_rows
        row = SheetRow(
            at.file, at.line, self.sheet, cells, entry.gap, hidden, path=at.path, unplaced=at.unplaced
        )
        return replace(doc, meta=meta, source=row)

    def _widen(self, headings: Cells) -> None:
        sheet = self.sheet
        for column, cell in enumerate(headings[self._width :], self._width):
            if column in self._ours:
                continue
            key = self._english.get(column, cell.text.strip())
            while not key or key in sheet.headings or key.lower() in (*DOC_KEYS, NOTES):
                key = f"{key} (column {column + 1})".lstrip()
            self._keys[column] = key = "text" if column == self._text else key
            sheet.headings[key] = cell
            if sheet.worksheet and column in sheet.worksheet.hidden_columns:
                sheet.hidden.add(key)
        self._width = len(headings)
