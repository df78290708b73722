"""The columns that we add to a sheet: one for each label, or those of a row for each span."""

import json
import zlib
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from spanloom.errors import quote
from spanloom.formats.json import native
from spanloom.formats.json.records import Record
from spanloom.formats.sheets import reserved
from spanloom.formats.sheets.cells import AS_TEXT, EMPTY, Cell, Cells, OutputRow, plain_value
from spanloom.formats.sheets.reserved import free_headings
from spanloom.formats.values import SEPARATOR
from spanloom.formats.writing import Writing, missing_labels
from spanloom.language import Phrase, in_language, joined, listed, say
from spanloom.rules.values.fields import VALUE, fields_of
from spanloom.text.doc import DOC_KEYS, Doc, Span, note

# A record is repeated on the row of each of its spans, unless it is over both of these limits.
SHORT_CELL, FEW_SPANS = 300, 10
_CONTEXT = 30  # characters on each side of a span, on a row that shows only part of its text


class LongLayout:
    """A row for each span, and one for a record that has none."""

    def __init__(self, docs: Sequence[Doc], taken: set[str], notes: Record, writing: Writing) -> None:
        self.writing, self.notes = writing, dict(notes)
        spans = [span for doc in docs for span in doc.spans]
        self.keys = ["label", "text", "start", "end", "score"]
        self.headings = [_heading(say(name), taken, self.notes, writing) for name in reserved.SPAN_COLUMNS]
        for field in fields_of(spans):
            self._add(field, reserved.normalized_heading(field), taken)
        if any(note(span, reserved.SOURCE) for span in spans):
            self.notes[reserved.SOURCE_COLUMN] = self._add(reserved.SOURCE, say(reserved.SOURCE), taken)
        if any(_doubts(doc, doc.spans, writing) for doc in docs):
            self.notes[reserved.REVIEW_COLUMN] = self._add(reserved.REVIEW, say(reserved.REVIEW), taken)

    def _add(self, key: str, name: Phrase, taken: set[str]) -> str:
        self.keys.append(key)
        self.headings.append(_heading(name, taken, self.notes, self.writing))
        return self.headings[-1]

    def rows(self, doc: Doc, index: int, own: dict[str, Cell], classes: Cells) -> Iterator[OutputRow]:
        record = native.to_record(doc, self.writing.offsets)
        checksum = zlib.crc32(f"{index} {doc.text}".encode(errors="replace"))
        shared = {"record": index + 1, reserved.CHECKSUM: checksum, **self.notes}
        shared |= {} if doc.calibrated else {"calibrated": False}
        if predicted := sorted({span.label for span in doc.spans if span.score is not None}):
            shared[reserved.LABELS] = predicted
        notes = partial(_notes, record, **shared)
        bulky = any(len(cell.text) > SHORT_CELL for cell in (*own.values(), _notes(record)))
        if shortened := bulky and len(doc.spans) > FEW_SPANS:
            # The whole record gets a row with no span, so that any span's row can be deleted.
            yield self._row(doc, [*own.values(), *classes], None, {}, notes(**{reserved.WHOLE: checksum}))
            notes = partial(_notes, {}, record=index + 1, **{reserved.PART_OF: checksum})
            own = {key: cell if len(cell.text) <= SHORT_CELL else EMPTY for key, cell in own.items()}
        for span, fields in zip(doc.spans, record["spans"], strict=True):
            if shortened and len(doc.text) > SHORT_CELL:
                own = own | {"text": Cell(_around(span, doc.text))}
            place = {reserved.PLACE: [int(span.start), int(span.end)]}
            yield self._row(doc, [*own.values(), *classes], span, fields, notes(**place))
        if not doc.spans:
            yield self._row(doc, [*own.values(), *classes], None, {}, notes())

    def _row(self, doc: Doc, first: Cells, span: Span | None, fields: Record, notes: Cell) -> OutputRow:
        review = _review(doc, [span] if span else [], self.writing) if reserved.REVIEW in self.keys else None
        fields = fields | {reserved.SOURCE: span and note(span, reserved.SOURCE), reserved.REVIEW: review}
        return OutputRow([*first, *(Cell(fields.get(key)) for key in self.keys), notes], bool(review))


class WideLayout:
    """A row for each record, and a column for each label."""

    def __init__(self, docs: Sequence[Doc], taken: set[str], notes: Record, writing: Writing) -> None:
        self.writing, self.notes = writing, dict(notes)
        labels = list(dict.fromkeys(writing.wide or ()))
        normalized = [span for doc in docs for span in doc.spans if VALUE in span.meta]
        self.fields = {label: fields_of(s for s in normalized if s.label == label) for label in labels}
        self.columns = dict(zip(labels, free_headings(labels, taken), strict=True))
        self.headings = []
        for label, heading in self.columns.items():
            values = [reserved.normalized_heading(field, label) for field in self.fields[label]]
            self.headings += [heading, *(_heading(name, taken, self.notes, writing) for name in values)]
        for name in (reserved.LOWEST, reserved.REVIEW) if labels else ():
            self.headings.append(_heading(say(name), taken, self.notes, writing))

    def rows(self, doc: Doc, index: int, own: dict[str, Cell], classes: Cells) -> Iterator[OutputRow]:
        found: dict[str, list[Span]] = {label: [] for label in self.columns}
        for span in doc.spans:
            if span.label in found:
                found[span.label].append(span)
            else:
                self.writing.lose(doc, index, f"the spans of {quote(span.label)}", ", which has no column")
        cells = [*own.values(), *classes]
        for label, spans in found.items():
            cells.append(Cell(SEPARATOR.join(span.text for span in spans) or None, AS_TEXT))
            cells += [_joined([Cell(span.meta.get(field)) for span in spans]) for field in self.fields[label]]
        review = _review(doc, doc.spans, self.writing)
        if self.columns:
            is_empty = doc.text.strip() and doc.labelled and not doc.spans
            nothing = in_language(say("nothing found"), self.writing.language) if is_empty else None
            cells += [Cell(_lowest(doc.spans), "0.000"), Cell(review or nothing)]
        places = {self.columns[label]: [span.key[:2] for span in spans] for label, spans in found.items()}
        record = native.to_record(doc, self.writing.offsets)
        number = {} if doc.labelled else {"record": index + 1}  # shows how far the labelling has got
        yield OutputRow([*cells, _notes(record, columns=places, **number, **self.notes)], bool(review))


def _heading(name: Phrase, taken: set[str], notes: Record, writing: Writing) -> str:
    """A free heading in the sheet's language. The notes name a translated one, so that it reads back."""
    (heading,) = free_headings([translated := in_language(name, writing.language)], taken)
    if translated != name:
        notes[reserved.HEADINGS] = notes.get(reserved.HEADINGS, {}) | {name: heading}
    return heading


def _review(doc: Doc, spans: Sequence[Span], writing: Writing) -> str | None:
    """The mark for a row that shows these spans. A low probability has a cell of its own to explain it."""
    if doubts := _doubts(doc, spans, writing):
        return in_language(say("yes: {reasons}", reasons=joined(say("; "), doubts)), writing.language)
    lowest = _lowest(spans)
    is_low = lowest is not None and lowest < writing.review_below
    return in_language(say("yes"), writing.language) if is_low else None


def _doubts(doc: Doc, spans: Sequence[Span], writing: Writing) -> list[Phrase]:
    """The reasons for review that no probability shows."""
    unresolved = [span.text for span in spans if VALUE in span.meta and span.meta[VALUE] is None]
    doubts = [say("no {label}", label=label) for label in missing_labels(doc, writing.require)]
    doubts += [say("no value for {spans}", spans=listed(unresolved))] if unresolved else []
    return doubts if doc.calibrated else [*doubts, say("the model's probabilities are not calibrated")]


def _lowest(spans: Sequence[Span]) -> float | None:
    return min((span.score for span in spans if span.score is not None), default=None)


def _joined(cells: Cells) -> Cell:
    """A lone value stays a number that can be summed. Several keep their places."""
    if len(cells) == 1:
        return cells[0]
    joined = SEPARATOR.join(cell.text or reserved.UNRESOLVED for cell in cells)
    return Cell(joined if any(cell.text for cell in cells) else None)


def _around(span: Span, text: str) -> str:
    start, end = max(span.start - _CONTEXT, 0), min(span.end + _CONTEXT, span.start + SHORT_CELL)
    return f"{'…' * (start > 0)}{text[start:end]}{'…' * (end < len(text))}"


def _notes(native_record: Record, /, **notes: Any) -> Cell:
    notes |= {key: native_record[key] for key in DOC_KEYS[2:] if key in native_record}
    return Cell(json.dumps(notes, ensure_ascii=False, separators=(",", ":"), default=plain_value))
