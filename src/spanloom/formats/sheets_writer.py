"""Writing a sheet: own columns and classes, then a column for each label or a row for each span."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from spanloom.errors import SpanloomError, quote
from spanloom.formats import native, sheets_csv, sheets_xlsx
from spanloom.formats.json_records import Record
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
    Row,
    free_heading,
)
from spanloom.formats.values import SEPARATOR
from spanloom.formats.writing import Writing
from spanloom.text.doc import OURS, Doc, Span
from spanloom.text.normalize import VALUE

_AS_TEXT = "@"  # the number format under which a typed 3月5日 does not turn into a date
_PLAIN = Look({}, {}, (), 0)

Marked = tuple[Cells, bool]  # a row, and whether it is one to review


def write(records: Iterable[Doc], writing: Writing) -> None:
    if isinstance(writing.wide, str | bool):
        raise TypeError("wide must be the list of labels that get a column, such as tagger.labels")
    if not 0 <= writing.review_below <= 1:
        raise SpanloomError(f"the review threshold is a probability from 0 to 1, not {writing.review_below}.")
    docs = list(records)  # the header depends on all of them
    own = _own_columns(docs)
    taken = {cell.text.strip() for cell in own.values()} | {NOTES}
    normalized = {span.label for doc in docs for span in doc.spans if VALUE in span.meta}
    names = list(dict.fromkeys(name for doc in docs for name in doc.classes))
    classes = dict(zip(names, _free(names, taken), strict=True))
    shared = {CLASS_COLUMNS: classes} if classes else {}
    layout: _Long | _Wide
    if writing.wide is None:
        sourced = any(_source(span) for doc in docs for span in doc.spans)
        layout = _Long(normalized, sourced, taken, shared)
    else:
        layout = _Wide(writing.wide, normalized, taken, shared)
    table: list[Marked] = [(cells, False) for cells in (_look(docs[0]).title if docs else ())]
    header = len(table)
    table.append(([*own.values(), *map(Cell, [*classes.values(), *layout.headings, NOTES])], False))
    for index, doc in enumerate(docs):
        unwritten = any(map(_has_other_meta, doc.spans))
        writing.holds_only(doc, index, {*native.KEYS, "scores", *([] if unwritten else ["meta"])})
        look, values = _look(doc), {**doc.meta, "text": doc.text}
        kept = [Cell(values.get(key), look.formats.get(key, "General")) for key in own]
        kept += [Cell(doc.classes.get(name), _AS_TEXT) for name in classes]
        if writing.wide is not None:  # so that every row keeps its number
            table += [((), False)] * look.gap
        for cells, marked in layout.rows(doc, index, writing):
            table.append(([_fitted(cell, doc, index, writing) for cell in (*kept, *cells)], marked))
    if writing.format == "xlsx":
        sheets_xlsx.write(table, header, writing)
    else:
        sheets_csv.write(table, writing)


class _Long:
    """A row for each span, and one for a record that has none."""

    def __init__(self, normalized: set[str], sourced: bool, taken: set[str], notes: Record) -> None:
        self.keys = ["label", "text", "start", "end", "score", *([VALUE] if normalized else [])]
        self.headings = _free([*SPAN_COLUMNS, NORMALIZED][: len(self.keys)], taken)
        self.notes = notes
        if sourced:
            self.keys.append(SOURCE)
            self.headings += _free([SOURCE], taken)
            self.notes = notes | {SOURCE_COLUMN: self.headings[-1]}

    def rows(self, doc: Doc, index: int, writing: Writing) -> Iterator[Marked]:
        record = native.to_record(doc, writing.offsets)
        notes = _notes(record, record=index + 1, **self.notes)
        spans = zip(record["spans"], doc.spans, strict=True)
        for span in [fields | {SOURCE: _source(span)} for fields, span in spans] or [{}]:
            yield [*(Cell(span.get(key)) for key in self.keys), notes], False


class _Wide:
    """A row for each record, and a column for each label."""

    def __init__(self, labels: Sequence[str], normalized: set[str], taken: set[str], notes: Record) -> None:
        self.normalized, self.notes = normalized, notes
        self.columns = dict(zip(labels, _free(labels, taken), strict=True))
        self.headings = []
        for label, heading in self.columns.items():
            self.headings += [heading, *_free([f"{label} {NORMALIZED}"] * (label in normalized), taken)]
        self.headings += _free([LOWEST, REVIEW], taken)

    def rows(self, doc: Doc, index: int, writing: Writing) -> Iterator[Marked]:
        found: dict[str, list[Span]] = {label: [] for label in self.columns}
        for span in doc.spans:
            if span.label in found:
                found[span.label].append(span)
            else:
                writing.lose(doc, index, f"the spans of {quote(span.label)}", ", which has no column")
        cells = []
        for label, spans in found.items():
            cells.append(Cell(SEPARATOR.join(span.text for span in spans) or None, _AS_TEXT))
            if label in self.normalized:
                cells.append(_joined([Cell(span.meta.get(VALUE)) for span in spans]))
        lowest = min((span.score for span in doc.spans if span.score is not None), default=None)
        doubtful = lowest is not None and lowest < writing.review_below
        review = "yes" if doubtful else "nothing found" if doc.text.strip() and not doc.spans else None
        places = {self.columns[label]: [span.key[:2] for span in spans] for label, spans in found.items()}
        notes = _notes(native.to_record(doc, writing.offsets), columns=places, **self.notes)
        yield [*cells, Cell(lowest, "0.000"), Cell(review), notes], doubtful


def _source(span: Span) -> Any:
    """What found the span: the model, a dictionary or a rule."""
    ours = span.meta.get(OURS)
    return ours.get(SOURCE) if isinstance(ours, dict) else None


def _has_other_meta(span: Span) -> bool:
    return bool(span.meta.keys() - {VALUE, OURS}) or span.meta.get(OURS, {}) not in (
        {},
        {SOURCE: _source(span)},
    )


def _look(doc: Doc) -> Look:
    return doc.meta.look if isinstance(doc.meta, Row) else _PLAIN


def _own_columns(docs: Iterable[Doc]) -> dict[str, Cell]:
    """The heading for each key of `meta`, and for "text", in the order that they had in their sheet."""
    columns: dict[str, Cell] = {}
    for doc in docs:
        for key, heading in _look(doc).headings.items():
            columns.setdefault(key, heading)
        for key in (*doc.meta, "text"):
            if key not in columns:
                columns[key] = Cell(f"{key} (meta)" if str(key).lower() == NOTES else key)
    return columns or {"text": Cell("text")}


def _free(names: Iterable[str], taken: set[str]) -> list[str]:
    """Headings for added columns, which join `taken`."""
    headings = []
    for name in names:
        headings.append(free_heading(name, taken))
        taken.add(headings[-1])
    return headings


def _joined(cells: Cells) -> Cell:
    """A lone value stays a number that can be summed. Several keep their places, empty or not."""
    if len(cells) == 1:
        return cells[0]
    return Cell(SEPARATOR.join(cell.text for cell in cells) if any(cell.text for cell in cells) else None)


def _notes(native_record: dict[str, Any], /, **notes: Any) -> Cell:
    notes |= {key: native_record[key] for key in native.KEYS[2:] if key in native_record}
    return Cell(json.dumps(notes, ensure_ascii=False, separators=(",", ":")))


def _fitted(cell: Cell, doc: Doc, index: int, writing: Writing) -> Cell:
    workbook, text = writing.format == "xlsx", cell.text
    if (fitted := (sheets_xlsx if workbook else sheets_csv).fit(text)) == text:
        return cell
    too_long = f"the end of a cell longer than {sheets_xlsx.MAX_CELL_LENGTH:,} characters"
    writing.lose(doc, index, too_long if workbook else "a NUL or a lone surrogate")
    return Cell(fitted)
