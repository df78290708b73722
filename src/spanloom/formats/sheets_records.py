"""From a sheet's rows to records. Labels are a column each, or else there is a row for each span."""

import json
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import chain, islice
from typing import Any

from spanloom.errors import quote, some, warn
from spanloom.formats import native
from spanloom.formats.json_records import Record
from spanloom.formats.reading import Reading
from spanloom.formats.sheets_cells import (
    CLASS_COLUMNS,
    LOWEST,
    NORMALIZED,
    NOTES,
    REVIEW,
    SOURCE,
    SOURCE_COLUMN,
    SPAN_COLUMNS,
    Cell,
    Cells,
    Look,
    NumberedRow,
    Row,
    is_blank,
    plain_heading,
)
from spanloom.formats.spans import Given, offset_spans, tidy
from spanloom.formats.values import SEPARATOR, locate, occurrences, split_values
from spanloom.text.doc import OURS, Doc, Span

SAMPLE_ROWS = 1000  # by which the label columns are recognised


@dataclass(frozen=True)
class Header:
    line: int
    cells: Cells
    text: int  # the column of texts
    title: Sequence[Cells]  # the rows above

    def mapped(self, change: Callable[[Cell], Cell]) -> "Header":
        cells, *title = (list(map(change, row)) for row in (self.cells, *self.title))
        return replace(self, cells=cells, title=title)

    def ours(self, name: str) -> int | None:
        """The column that was added under this name: of any that share it, the last to be added."""
        headings = [(cell.text.strip(), column) for column, cell in enumerate(self.cells)]
        same = [pair for pair in headings if plain_heading(pair[0]).lower() == name.lower()]
        return max(same, key=lambda pair: (len(pair[0]), pair[1]))[1] if same else None

    def headed(self, heading: str) -> int | None:
        """The column that the notes name, unless it has been deleted or renamed."""
        return next((column for column, cell in enumerate(self.cells) if cell.text == heading), None)


@dataclass(frozen=True)
class _Entry:
    """A row that is not empty."""

    line: int
    cells: Cells
    text: str
    notes: Record
    gap: int

    def __getitem__(self, column: int | None) -> Cell:
        return self.cells[column] if column is not None and column < len(self.cells) else Cell()


def columns_named(cells: Cells, name: str) -> list[int]:
    """The columns with this heading, or else with one that differs only in case, width or spaces."""

    def folded(text: str) -> str:
        return "".join(unicodedata.normalize("NFKC", text[:200]).casefold().split())

    exact = [column for column, cell in enumerate(cells) if cell.text == name]
    return exact or [column for column, cell in enumerate(cells) if folded(cell.text) == folded(name)]


def records(reading: Reading, header: Header, rows: Iterable[NumberedRow]) -> Iterator[Doc]:
    noted = [column for column in columns_named(header.cells, NOTES)[-1:] if column != header.text]
    rest = _entries(reading, header, rows, *noted)
    sample = list(islice(rest, SAMPLE_ROWS))
    entries, names = chain(sample, rest), reading.options.label_columns
    if isinstance(names, str):
        raise TypeError(f"label_columns must be a list of headings, such as [{names!r}]")
    classes = {
        name: column
        for entry in sample
        for name, heading in entry.notes.get(CLASS_COLUMNS, {}).items()
        if (column := header.headed(heading)) is not None
    }
    added: list[int | None] = [*noted, *(classes.values() if names is None else ())]
    written = list(dict.fromkeys(name for entry in sample for name in entry.notes.get("columns", ())))
    if names is not None:
        labels = _label_columns(reading, header, names)
    elif any("columns" in entry.notes for entry in sample):
        labels = _label_columns(reading, header, written)
        added += [*labels.values(), *map(header.ours, [LOWEST, REVIEW])]
        added += [header.ours(f"{label} {NORMALIZED}") for label in labels]
    elif all(header.ours(name) is not None for name in ("label", "start", "end")):
        heading = next(filter(None, (entry.notes.get(SOURCE_COLUMN) for entry in sample)), None)
        return _by_span(reading, header, entries, added, classes, header.headed(heading) if heading else None)
    else:
        labels = _likely_label_columns(reading, header, sample, [*noted, *classes.values()])
    return _by_value(reading, header, entries, labels, classes, _Keeper(header, added))


def _entries(
    reading: Reading, header: Header, rows: Iterable[NumberedRow], noted: int | None = None
) -> Iterator[_Entry]:
    gap = 0
    for line, cells in rows:
        if is_blank(cells):
            gap += 1
            continue
        entry = _Entry(line, cells, "", {}, gap)
        notes, gap = _notes(entry[noted].text), 0
        if notes is None:
            cause = f"the {NOTES} column holds {quote(entry[noted].text)}, which is not what was written"
            reading.fault(
                "bad record", line, f"{cause}. Empty the cell, or rename the column if it is yours."
            )
        else:
            yield replace(entry, text=entry[header.text].text, notes=notes)


def _notes(cell: str) -> Record | None:
    try:
        notes = json.loads(cell.strip() or "{}")
        for places in notes.get("columns", {}).values():
            if not all(type(start) is type(end) is int and 0 <= start < end for start, end in places):
                return None
        if not all(isinstance(heading, str) for heading in notes.get(CLASS_COLUMNS, {}).values()):
            return None
    except (ValueError, TypeError, AttributeError, RecursionError):
        return None
    return dict(notes)


class _Keeper:
    """Keeps a row's cells as `meta`, each under a key of its own, whatever the headings are."""

    def __init__(self, header: Header, skipped: Collection[int | None]) -> None:
        self.header, self.skipped = header, skipped
        self.keys: dict[int, str] = {}
        self.headings: dict[str, Cell] = {}
        self.width = 0
        self._widen(header.cells)

    def __call__(self, entry: _Entry) -> Row:
        if len(entry.cells) > self.width:
            self._widen([Cell()] * len(entry.cells))
        cells = {key: entry[column] for column, key in self.keys.items() if key != "text"}
        row = Row({key: cell.value for key, cell in cells.items()})
        formats = {key: cell.format for key, cell in cells.items() if cell.format != "General"}
        row.look = Look(self.headings, formats, self.header.title, entry.gap)
        return row

    def _widen(self, headings: Cells) -> None:
        for column, cell in enumerate(headings[self.width :], self.width):
            if column in self.skipped:
                continue
            key = cell.text.strip()
            while not key or key in self.headings or key.lower() in (*native.KEYS, NOTES):
                key = f"{key} (column {column + 1})".lstrip()
            self.keys[column] = key = "text" if column == self.header.text else key
            self.headings[key] = cell
        self.width = len(headings)


def _label_columns(reading: Reading, header: Header, names: Iterable[str]) -> dict[str, int]:
    labels = {}
    for name in names:
        found = [column for column in columns_named(header.cells, name) if column != header.text]
        if len(found) != 1:
            headings = some([quote(cell.text, 20) for cell in header.cells if cell.text.strip()], 30)
            raise reading.error(
                header.line,
                f"{'several columns are' if found else 'no column is'} headed with the label {quote(name)}; "
                f"the headings are {headings}. Correct them, or name the labels' with --label-columns.",
            )
        labels[plain_heading(name)] = found[0]
    return labels


def _likely_label_columns(
    reading: Reading, header: Header, sample: Sequence[_Entry], skipped: Collection[int]
) -> dict[str, int]:
    """The columns whose values are mostly pieces of their row's text. The choice is always announced."""

    def quotes_text(column: int) -> bool:
        cells = [(_values(entry[column], entry.text), entry.text) for entry in sample]
        pairs = [(value, text) for values, text in cells for value in values]
        # A lone digit or a copy of the whole text says nothing: many an ordinary column has those.
        telling = [
            pair for pair in pairs if pair[0] != pair[1] and not (pair[0].isascii() and not pair[0][1:])
        ]
        found = sum(bool(occurrences(*pair)) for pair in telling)
        return found > 0 and 2 * found >= len(pairs)

    headed = {
        column: cell.text.strip()
        for column, cell in enumerate(header.cells)
        if cell.text.strip() and column != header.text and column not in skipped
    }
    taken = [name for column, name in headed.items() if quotes_text(column)]
    if taken:
        left = [name for name in headed.values() if name not in taken]
        warn(
            f"{reading.name}: took the columns {some(taken, 30)} for labels, since their values are in the "
            f"texts{f', but not {some(left, 30)}' if left else ''}. To choose, pass --label-columns."
        )
    return _label_columns(reading, header, taken)


def _values(cell: Cell, text: str) -> list[str]:
    if isinstance(day := cell.value, date):  # a spreadsheet makes a date of what is typed as one
        y, m, d = day.year, day.month, day.day
        spellings = [
            f"{y}年{m}月{d}日",
            f"{y}年{m:02}月{d:02}日",
            f"{m}月{d}日",
            f"{y}/{m}/{d}",
            f"{y}-{m}-{d}",
        ]
        return [next((typed for typed in [cell.text, *spellings] if occurrences(typed, text)), cell.text)]
    return split_values(cell.text, text)


def _by_value(
    reading: Reading,
    header: Header,
    entries: Iterable[_Entry],
    labels: Mapping[str, int],
    classes: Mapping[str, int],
    keep: _Keeper,
) -> Iterator[Doc]:
    for entry in entries:
        text = entry.text
        values: dict[str, list[str]] = {}
        spans: list[Span] = []
        for label, column in labels.items():
            places = entry.notes.get("columns", {}).get(header.cells[column].text, ())
            noted = [Span(start, end, label, text[start:end]) for start, end in places if end <= len(text)]
            if entry[column].text == SEPARATOR.join(span.text for span in noted):
                spans, values[label] = spans + noted, []
                continue
            # The cell was corrected. The values that it still has stay where they were found.
            values[label] = _values(entry[column], text)
            for span in noted:
                if span.text in values[label]:
                    values[label].remove(span.text)
                    spans.append(span)
        if doc := _doc(reading, [entry], classes, keep, labelled=bool(labels)):
            yield locate(reading, entry.line, replace(doc, spans=spans), values) if labels else doc


def _by_span(
    reading: Reading,
    header: Header,
    entries: Iterable[_Entry],
    added: Sequence[int | None],
    classes: Mapping[str, int],
    source: int | None,
) -> Iterator[Doc]:
    """The rows of one record need not be neighbours: the sheet may have been sorted by label."""
    columns = [header.ours(name) for name in SPAN_COLUMNS]
    keep = _Keeper(header, [*added, *columns, header.ours(NORMALIZED), source])
    groups: dict[tuple[str, str], list[_Entry]] = {}
    for entry in entries:
        groups.setdefault((entry.text, str(entry.notes.get("record"))), []).append(entry)
    for group in groups.values():
        spans = []
        for entry in group:
            label, span, start, end, score = (entry[column] for column in columns)
            if not is_blank([label, span, start, end]):
                meta = {OURS: {SOURCE: entry[source].text}} if entry[source].text else {}
                given = Given(_number(start), _number(end), label.text, span.text, _number(score), meta)
                spans += offset_spans(reading, entry.line, entry.text, [given])
        if doc := _doc(reading, group, classes, keep, labelled=True):
            yield replace(doc, spans=tidy(reading, group[0].line, doc.text, spans))


def _number(cell: Cell) -> Any:
    try:
        number = float(cell.text)
    except ValueError:
        return cell.value
    return int(number) if number.is_integer() else number


def _doc(
    reading: Reading, rows: Sequence[_Entry], classes: Mapping[str, int], keep: _Keeper, labelled: bool
) -> Doc | None:
    entry = rows[0]
    record = {key: entry.notes[key] for key in native.KEYS[2:] if key in entry.notes} | {"text": entry.text}
    doc = native.to_doc(reading, entry.line, record, [] if labelled else None)
    if not doc:
        return None
    chosen = dict(doc.classes)
    for name, column in classes.items():
        # Each of a record's rows shows its class, and to correct one of them is enough.
        corrected = sorted({row[column].text.strip() for row in rows} - {chosen.get(name, "").strip()})
        if len(corrected) > 1:
            cause = f"the rows of this text give its {name} as {some(list(map(quote, corrected)))}"
            reading.fault("bad record", entry.line, f"{cause}. Make them agree.")
            return None
        if corrected:
            chosen[name] = corrected[0]
    return replace(doc, meta=keep(entry), classes={name: label for name, label in chosen.items() if label})
