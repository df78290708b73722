"""From a sheet's rows to records. Labels are a column each, or else there is a row for each span."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice

from spanloom.errors import count, quote, some, warn
from spanloom.formats.json import native
from spanloom.formats.progress import unreached
from spanloom.formats.reading import Reading
from spanloom.formats.sheets import reserved
from spanloom.formats.sheets.cells import EMPTY, NumberedRow, is_blank
from spanloom.formats.sheets.json_cells import nested_docs
from spanloom.formats.sheets.label_columns import added_columns, likely_columns, named_columns, with_spans
from spanloom.formats.sheets.merged import joined
from spanloom.formats.sheets.reserved import plain_heading
from spanloom.formats.sheets.rows import DataRow, Header, MetaColumns, columns_named, entries
from spanloom.formats.sheets.span_rows import grouped, with_row_spans
from spanloom.formats.sheets.translated import with_translations
from spanloom.rules.values.fields import FIELDS
from spanloom.text.doc import DOC_KEYS, Doc

SAMPLE_ROWS = 1000  # by which the label columns are recognised in a sheet that we did not write


@dataclass(frozen=True)
class _Layout:
    labels: Mapping[str, int]  # the columns that hold a label's values
    classes: Mapping[str, int]
    spans: Sequence[int | None]  # with a row for each span: its label, span, start, end, score and source
    ours: Sequence[int | None]  # the columns that are not the record's `meta`
    # The column of each field that normalizing gives: by label, or by "" for every label.
    normalized: Mapping[str, Mapping[str, int]] = field(default_factory=dict)


def records(reading: Reading, header: Header, rows: Iterable[NumberedRow]) -> Iterator[Doc]:
    rest = entries(reading, header, rows)
    sample = list(islice(rest, SAMPLE_ROWS if header.notes is None else None))
    unsettled = header.notes is None and reading.options.label_columns is None
    if unsettled and (docs := nested_docs(reading, header, sample, chain(sample, rest))):
        yield from docs
        return
    header = with_translations(reading, header, sample)
    layout = _layout(reading, header, sample)
    if _is_bare_selection(header, layout, sample):
        sample = [replace(row, notes=row.notes and row.notes | {"covers": []}) for row in sample]
    own = MetaColumns(header, layout.ours, layout.labels)
    if (lowest := header.ours(reserved.LOWEST)) is not None and lowest in layout.ours:
        own.sheet.language = "zh" if reserved.LOWEST in header.translated else "en"
    groups: Iterable[Sequence[DataRow]] = ([entry] for entry in chain(sample, rest))
    if layout.spans:
        groups = grouped(reading, header, [*sample, *rest], layout.ours)
    elif header.merges:
        groups = ([entry] for entry in joined(header, chain(sample, rest), layout.labels.values()))
    labelled_since: Mapping[int, list[str] | None] = {}
    if header.notes is not None:
        groups = list(groups)
        labelled_since = _labelled_since(reading, layout, groups, own.hidden_rows)
    size = 0
    for group in groups:
        entry = _combined(group)
        if doc := _doc(reading, layout, entry, group, labelled_since):
            size += 1
            yield own.added_to(doc, entry)
    own.sheet.records = None if layout.spans else size
    if not sample:
        blank = Doc("", covers=None if layout.spans else (), source=reading.source(header.line))
        blank = own.added_to(blank, DataRow(header.line, (), "", {}, 0))
        reading.keep_blank(blank)


def _layout(reading: Reading, header: Header, sample: Sequence[DataRow]) -> _Layout:
    names = reading.options.label_columns
    if isinstance(names, str):
        raise TypeError(f"label_columns must be a list of headings, such as [{names!r}]")
    notes = [entry.notes for entry in sample if entry.notes]

    def noted_column(key: str) -> int | None:
        return header.headed(next(filter(None, (each.get(key) for each in notes)), None))

    headings = {
        name: heading for each in notes for name, heading in each.get(reserved.CLASS_COLUMNS, {}).items()
    }
    classes = {name: at for name, heading in headings.items() if (at := header.headed(heading)) is not None}
    wide = any("columns" in each for each in notes)
    long = not wide and all(header.ours(name) is not None for name in ("label", "start", "end"))
    if names is not None and not (long and notes):
        return _Layout(named_columns(reading, header, names), classes, (), [header.notes])

    ours, labels, spans = [header.notes, *classes.values()], {}, []
    normalized: dict[str, dict[str, int]] = {}
    if wide:
        written = list(dict.fromkeys(heading for each in notes for heading in each.get("columns", ())))
        present = [name for name in written if columns_named(header.cells, name)]
        labels = named_columns(reading, header, present)
        ours += [*labels.values(), *map(header.ours, [reserved.LOWEST, reserved.REVIEW] if written else [])]
        normalized = {name: _field_columns(header, name) for name in map(plain_heading, written)}
    elif long:
        spans = [*map(header.ours, reserved.SPAN_COLUMNS), noted_column(reserved.SOURCE_COLUMN)]
        ours += [*spans, noted_column(reserved.REVIEW_COLUMN)]
        normalized = {"": _field_columns(header, "")}
    elif not reading.options.keep_columns:
        others = [column for column in range(len(header.cells)) if column not in ours]
        labels = likely_columns(reading, header, sample[:SAMPLE_ROWS], others)
    ours += [column for columns in normalized.values() for column in columns.values()]

    if names is not None:
        labels = named_columns(reading, header, names)
    elif notes and (wide or long):
        added = likely_columns(reading, header, sample, added_columns(header, sample, ours), added=True)
        for name in added.keys() & labels.keys():
            other = header.cells[labels[name]].text
            cause = f"the columns {quote(name)} and {quote(other)} both hold the label {name}"
            raise reading.error(header.line, f"{cause}. Move its values to {quote(other)}.")
        labels, ours = labels | added, [*ours, *added.values()]
    return _Layout(labels, classes, spans, ours, normalized)


def _field_columns(header: Header, label: str) -> dict[str, int]:
    columns = {name: header.ours(reserved.normalized_heading(name, label)) for name in FIELDS}
    return {name: column for name, column in columns.items() if column is not None}


def _is_bare_selection(header: Header, layout: _Layout, rows: Sequence[DataRow]) -> bool:
    """Whether this is unlabelled output of `select`, stored before its notes had `covers`."""
    picks = bool(layout.spans) and header.headed(reserved.RANK) is not None
    return picks and not any(reserved.OWN_COLUMNS in row.notes or _is_matched(row, layout) for row in rows)


def _combined(rows: Sequence[DataRow]) -> DataRow:
    """A record's first row, with its empty cells filled from the others."""
    if len(rows) == 1:
        return rows[0]
    width = max(len(row.cells) for row in rows)
    cells = [next((row[at] for row in rows if row[at].value is not None), EMPTY) for at in range(width)]
    return replace(rows[0], cells=cells)


def _doc(
    reading: Reading,
    layout: _Layout,
    entry: DataRow,
    rows: Sequence[DataRow],
    since: Mapping[int, list[str] | None],
) -> Doc | None:
    """A record's `Doc`. `since` has the `covers` of those that were labelled after they were written."""
    record = {key: entry.notes[key] for key in DOC_KEYS[2:] if key in entry.notes} | {"text": entry.text}
    if entry.line in since:
        record["covers"] = since[entry.line]
    doc = native.to_doc(reading, entry.line, record, [])
    if not doc or (classes := _classes(reading, layout, rows, doc)) is None:
        return None
    if _reads_spans(reading, layout):
        doc = replace(doc, classes=classes, calibrated=entry.notes.get("calibrated") is not False)
        doc = with_row_spans(reading, rows, layout.spans, layout.normalized[""], doc)
    else:
        doc = replace(doc, classes=classes, covers=_covers(doc, entry, layout))
    # Each of a record's rows may list a label's values, and a row that was copied lists them again.
    distinct = {tuple(row[column].text for column in layout.labels.values()): row for row in rows}
    for row in distinct.values() if layout.labels else ():
        doc = with_spans(reading, row, layout.labels, layout.normalized, doc)
    return doc


def _reads_spans(reading: Reading, layout: _Layout) -> bool:
    """Whether to read a row for each span. An empty --label-columns asks for the texts alone."""
    return bool(layout.spans) and (bool(layout.labels) or reading.options.label_columns is None)


def _covers(doc: Doc, entry: DataRow, layout: _Layout) -> list[str]:
    """The row's `covers`: the labels it covered that still have a column, and any column added since."""
    if doc.covers is None:
        return list(layout.labels)
    written = set(map(plain_heading, entry.notes.get("columns", ())))
    added = [label for label in layout.labels if doc.covers and label not in {*written, *doc.covers}]
    return [*(label for label in doc.covers if label in layout.labels), *added]


def _classes(reading: Reading, layout: _Layout, rows: Sequence[DataRow], doc: Doc) -> dict[str, str] | None:
    chosen = dict(doc.classes)
    for name, column in layout.classes.items():
        # Each of a record's rows shows its class, and to correct one of them is enough.
        shown = {row[column].text.strip() for row in rows if row.notes or row[column].text.strip()}
        corrected = sorted(shown - {chosen.get(name, "").strip()})
        if len(corrected) > 1:
            cause = f"the rows of this text give its {name} as {some(list(map(quote, corrected)))}"
            reading.fault("bad record", rows[0].line, f"{cause}. Make them agree.")
            return None
        if corrected:
            chosen[name] = corrected[0]
    return {name: label for name, label in chosen.items() if label}


def _labelled_since(
    reading: Reading, layout: _Layout, groups: Sequence[Sequence[DataRow]], hidden: Collection[int]
) -> dict[int, list[str] | None]:
    """By line, the `covers` of the records that were written unlabelled, and that a person has been through.

    One label among them shows that the sheet was worked on, so an empty row then means "no entity".
    """
    blank = [rows for rows in groups if rows[0].notes.get("covers") == []]
    if any(_is_matched(row, layout) for rows in blank for row in rows):
        return {}

    def using(columns: Collection[int | None]) -> set[int]:
        return {rows[0].line for rows in blank if not is_blank([row[at] for row in rows for at in columns])}

    by_rows = using(layout.spans[:1] if _reads_spans(reading, layout) else ())
    if not (filled := by_rows | using(layout.labels.values())):
        return {}
    numbers = {rows[0].line: n if isinstance(n := rows[0].notes.get("record"), int) else 0 for rows in blank}
    shown = [line for line in numbers if line in filled or line not in hidden]
    orders = [sorted(shown, key=numbers.__getitem__)]
    # People may sort before they work. A sort by label comes afterwards, and keeps the empty rows' order.
    if (empty := [numbers[line] for line in shown if line not in filled]) != sorted(empty):
        orders.append(shown)
    skipped = {lines[at] for lines in orders for at in unreached([line in filled for line in lines])}
    reached = set(shown) - skipped
    if left := sorted(numbers.keys() - reached):
        last = "the last " * (skipped == set(orders[0][len(reached) :]) == set(left))
        warn(
            f"{reading.name}: read {last}{count(len(left), 'text')} as unlabelled, from line {left[0]}, "
            "since their rows are hidden or in a long empty run. For those that have no entity, empty the "
            "spanloom cell."
        )
    return dict.fromkeys(reached, None if by_rows else list(layout.labels))


def _is_matched(row: DataRow, layout: _Layout) -> bool:
    """Whether the row already had spans when it was written, as in the output of `annotate`."""
    noted = any(row.notes.get(key) for key in (reserved.MATCHED, "candidates"))
    score_or_source = not is_blank([row[column] for column in layout.spans[-2:]])
    return noted or score_or_source or any(row.notes.get("columns", {}).values())
