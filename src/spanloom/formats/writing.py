"""One output being written: where it goes, and what its format cannot hold."""

import io
import sys
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

from spanloom.errors import SpanloomError, count, quote, some, warn
from spanloom.files import replacing_file
from spanloom.formats.sheets.cells import SheetRow
from spanloom.guard import will_write
from spanloom.language import check_language
from spanloom.text.doc import Doc, place

# Without these parts, a partly labelled record would pass for a fully labelled one.
_LABELLING = {"covers": "which labels it covers", "candidates": "its candidate spans"}


def missing_labels(doc: Doc, required: Sequence[str]) -> list[str]:
    """The required labels that the record lacks. An empty row lacks none."""
    found = {span.label for span in doc.spans}
    return [label for label in required if label not in found and doc.text.strip()]


@dataclass
class Writing:
    path: Path | None  # `None` for standard output
    format: str
    lossy: bool = False
    offsets: str | None = None  # `None` leaves it to the format
    wide: Sequence[str] | None = None  # for a sheet: the labels that get a column each, in a row per record
    review_below: float = 0.8  # and the probability under which a row is marked for review
    require: Sequence[str] = ()  # the labels without which a record is marked for review
    bare: bool = False  # for a table: write the records' own columns, and add none for their spans
    language: str = "en"  # of a sheet's headings and reasons for review
    _lost: Counter[str] = field(default_factory=Counter)
    _omitted: set[str] = field(default_factory=set)
    _labels: set[str] = field(default_factory=set)  # of the spans so far
    _label_columns: set[str] | None = None  # the labels that every row of a sheet so far has covered

    _hidden_columns: dict[str, None] = field(default_factory=dict)
    _hidden_rows: int = 0

    def __post_init__(self) -> None:
        check_language(self.language)

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        """UTF-8 whatever the locale. A lone surrogate, which has no bytes, is written as its escape."""
        if self.path:
            with (
                replacing_file(self.path) as draft,
                draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
            ):
                yield file
        elif isinstance(sys.stdout, io.TextIOWrapper):
            will_write(sys.stdout)
            sys.stdout.flush()
            stream = io.TextIOWrapper(sys.stdout.buffer, "utf-8", "backslashreplace", newline="")
            try:
                yield stream
            finally:
                stream.detach()
        else:  # a notebook's output takes text, not bytes
            yield sys.stdout

    def lose(self, doc: Doc, index: int, what: str, detail: str = "") -> None:
        """Refuse to lose part of a record's text or labelling, unless told to go on."""
        if not self.lossy:
            raise SpanloomError(
                f"{place(doc, index)}: the {self.format} format would lose {what}{detail}. "
                "Write JSON Lines, which holds everything, or pass --lossy to go on without it."
            )
        self._lost[what] += 1

    def check_losses(self, doc: Doc, index: int, held: Collection[str] = ()) -> None:
        """Report what the record has besides its text, its spans and the parts that the format has `held`."""
        if "covers" not in held and self._is_complete_row(doc, index):
            held = {*held, "covers"}
        parts = {
            "meta": doc.meta or any(span.meta for span in doc.spans),
            "scores": any(span.score is not None for span in doc.spans),
        }
        for part in [*doc.extras(), *filter(parts.get, parts)]:
            if part in _LABELLING and part not in held:
                self.lose(doc, index, _LABELLING[part])
            elif part not in held:
                self.omit(part)

    def _is_complete_row(self, doc: Doc, index: int) -> bool:
        """A sheet's row counts as fully labelled while every label seen so far has a column in the sheet."""
        self._labels.update(span.label for span in doc.spans)
        covered = set(doc.covers or ()) if isinstance(doc.source, SheetRow) else set()
        if covered:
            self._label_columns = covered if self._label_columns is None else self._label_columns & covered
        if self._label_columns is not None and not self._labels <= self._label_columns:
            self.lose(doc, index, _LABELLING["covers"])
        return bool(covered)

    def omit_span_details(self, doc: Doc) -> None:
        """For a format that holds all of a record, but only the offsets and label of a span."""
        if any(span.meta for span in doc.spans):
            self.omit("span meta")
        if any(span.score is not None for span in doc.spans):
            self.omit("scores")

    def omit(self, part: str) -> None:
        """Note something that is left out, but whose loss changes no record's words or labelling."""
        self._omitted.add(part)

    def note_hidden(self, doc: Doc) -> Doc:
        """Note what the record's workbook hid, since any other format shows it."""
        if isinstance(doc.source, SheetRow) and self.format != "xlsx":
            hidden = doc.source.sheet.hidden
            self._hidden_columns |= dict.fromkeys(key for key in (*doc.meta, "text") if key in hidden)
            self._hidden_rows += doc.source.hidden
        return doc

    def finish(self) -> None:
        columns = [] if "meta" in self._omitted else list(map(quote, self._hidden_columns))
        shown = [f"the columns {some(columns)}"] if columns else []
        shown += [count(self._hidden_rows, "row")] if self._hidden_rows else []
        if hid := " and ".join(shown):
            warn(f"the output shows what the workbook hid: {hid}. Only .xlsx can keep it hidden.")
        for what, records in self._lost.items():
            warn(f"lost {what} in {count(records, 'record')}.")
        if self._omitted:
            warn(
                f"the {self.format} format has no place for the records' {', '.join(sorted(self._omitted))}."
            )
