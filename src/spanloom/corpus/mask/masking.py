"""Masking records: find in all their strings, spread what was found, and then replace it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from spanloom.corpus.mask import records
from spanloom.corpus.mask.finder import Find, Finder
from spanloom.corpus.mask.names import Names, merged
from spanloom.corpus.mask.styles import StandIns
from spanloom.corpus.mask.survey import survey
from spanloom.formats.sheets.cells import Cell, Sheet, SheetRow
from spanloom.loading.ready import ready_folding
from spanloom.text.doc import Doc, Source


class Shown(NamedTuple):
    """One string of a record, as a person checks it."""

    column: str | None  # `None` for the text
    text: str
    hidden: Sequence[Find]
    near_misses: Sequence[Find]


class Masking:
    def __init__(
        self,
        docs: Sequence[Doc],
        finder: Finder,
        style: str,
        unchecked: Collection[str],
        file_names: Iterable[str],
    ) -> None:
        """The model does not read the `unchecked` columns. What it finds elsewhere is hidden there too."""
        self._unchecked, self.dropped = unchecked, dict[str, None]()
        sheets = {doc.source.sheet: None for doc in docs if isinstance(doc.source, SheetRow)}
        titles = [cell.value for sheet in sheets for row in sheet.title for cell in row.cells]
        columns = defaultdict[str | None, dict[str, None]](dict)
        columns[None] = dict.fromkeys([*file_names, *records.strings(titles)])
        for doc in docs:
            for column, text in self._read(doc):
                columns[column][text] = None
        headings = [cell.value for sheet in sheets for cell in sheet.headings.values()]
        keys = (key for doc in docs for key in records.keys_and_classes(doc))
        self._found = survey(finder, docs, columns, [*records.strings(headings), *keys])
        self._names = Names({text: found.hidden for text, found in self._found.items()}, ready_folding())
        self.stand_in = StandIns(style, self._names, self._found)
        self._sheets: dict[Sheet, Sheet] = {}

    def __call__(self, doc: Doc) -> Doc:
        own = self._own_names(doc)
        hide = partial(self.text, own=own)
        finds = list(records.cut_at_spans(self._hidden(doc.text, own), doc))
        masked, meta = records.rewritten(doc, finds, self.stand_in, hide), dict[Any, Any]()
        for key, value in records.columns(doc).items():
            if self._spells_a_name(list(records.strings(value)), own):
                self.dropped[key] = None
            else:
                meta[records.free_key(key, self.text, meta)] = records.mapped(value, hide)
        classes = records.mapped(doc.classes, self.text)
        return replace(masked, meta=meta, classes=classes, source=self._source(doc.source))

    def shown(self, doc: Doc) -> Iterator[Shown]:
        """Its text, and those of its other strings that had or nearly had something hidden."""
        own = self._own_names(doc)
        for column, text in self._read(doc):
            hidden, near = self._hidden(text, own), self._found[text].near_misses
            taken = {offset for find in hidden for offset in range(find.start, find.end)}
            near = [find for find in near if taken.isdisjoint(range(find.start, find.end))]
            if column is None or hidden or near:
                yield Shown(column, text, hidden, near)

    def text(self, text: str, own: Collection[str] = ()) -> str:
        """`own` has the keys of the names that were found in the string's record."""
        return records.replaced(text, self._hidden(text, own), self.stand_in)

    def _hidden(self, text: str, own: Collection[str]) -> list[Find]:
        found = self._found[text].hidden if text in self._found else []
        return merged([*found, *self._names.within(text, own)])

    def _spells_a_name(self, pieces: Sequence[str], own: Collection[str]) -> bool:
        """Whether a name runs across the pieces, as it does in a list of tokens."""
        if len(pieces) < 2:
            return False
        apart = {find.name for piece in pieces for find in self._names.within(piece, own)}
        return any(find.name not in apart for find in self._names.within("".join(pieces), own))

    def _own_names(self, doc: Doc) -> set[str]:
        finds = (find for _, text in self._read(doc) for find in self._found[text].hidden)
        return {self._names.key(find.name) for find in finds}

    def _read(self, doc: Doc) -> Iterator[tuple[str | None, str]]:
        """The strings that the model reads, each with its column."""
        yield None, doc.text
        for columns in records.all_columns(doc):
            for key, value in columns.items():
                if key not in self._unchecked:
                    yield from ((str(key), text) for text in records.strings(value))

    def _source(self, source: Source | None) -> Source | None:
        """A row keeps its sheet's look, but no tie to the workbook, which a writer would copy whole."""
        if not isinstance(source, SheetRow):
            return source and replace(source, unplaced=())
        if (sheet := source.sheet) not in self._sheets:
            self._sheets[sheet] = Sheet(
                records.mapped({key: self._cell(cell) for key, cell in sheet.headings.items()}, self.text),
                set(map(self.text, sheet.hidden)),
                title=[row._replace(cells=list(map(self._cell, row.cells))) for row in sheet.title],
            )
        formats = {key: self._cell(Cell(None, cell.format)) for key, cell in source.cells.items()}
        return replace(source, sheet=self._sheets[sheet], cells=formats, unplaced=())

    def _cell(self, cell: Cell) -> Cell:
        """A number format can hold any text."""
        value = records.mapped(cell.value, self.text)
        return (
            Cell(value)
            if not cell.format.isascii() and self._names.within(cell.format)
            else Cell(value, cell.format)
        )
