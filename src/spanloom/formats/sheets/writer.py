"""Writing a sheet: own columns and classes, then a column for each label or a row for each span."""

from collections.abc import Collection, Iterable, Sequence

from spanloom.errors import SpanloomError
from spanloom.formats.json.records import Record
from spanloom.formats.sheets import delimited
from spanloom.formats.sheets.added_columns import LongLayout, WideLayout
from spanloom.formats.sheets.cells import AS_TEXT, EMPTY, Cell, OutputRow, Sheet, SheetRow, plain_value
from spanloom.formats.sheets.reserved import (
    CLASS_COLUMNS,
    HEADINGS,
    MATCHED,
    META_COLUMNS,
    NOTES,
    OWN_COLUMNS,
    SOURCE,
    free_headings,
)
from spanloom.formats.sheets.rows import folded
from spanloom.formats.sheets.workbooks import in_place, xlsx
from spanloom.formats.writing import Writing
from spanloom.language import in_language, say
from spanloom.rules.values.fields import fields_of
from spanloom.text.doc import DOC_KEYS, OURS, Doc, Span, has_matches, is_record, note

_NO_ROW = SheetRow("", 0, Sheet(), {})


def write_sheet(records: Iterable[Doc], writing: Writing) -> None:
    if isinstance(writing.wide, str | bool):
        raise TypeError("wide must be the list of labels that get a column, such as tagger.labels")
    if not 0 <= writing.review_below <= 1:
        raise SpanloomError(f"the review threshold is a probability from 0 to 1, not {writing.review_below}.")
    docs = list(records)  # the header depends on all of them
    own = _own_columns(docs)
    own |= _translated_columns(docs, own, writing)
    title = _row(docs[0]).sheet.title if docs else ()
    hidden = {key for doc in docs for key in _row(doc).sheet.hidden}
    docs = list(filter(is_record, docs))
    header, rows = _bare_rows(docs, own, writing) if writing.bare else _rows(docs, own, writing)
    wide_workbook = writing.format == "xlsx" and writing.wide is not None
    if wide_workbook and (sheet := in_place.sheet_to_copy(docs, writing.language)):
        kept = {column for column, key in enumerate(own) if key in sheet.headings}
        by_line = {sheet.header_line: header}
        by_line |= {_row(doc).line: row for doc, (row,) in zip(docs, rows, strict=True)}
        in_place.write(sheet, {line: _without(row, kept) for line, row in by_line.items()}, writing)
        return

    table = [*title, header]
    header_index = len(table) - 1
    for doc, its_rows in zip(docs, rows, strict=True):
        if writing.wide is not None or writing.bare:  # so that every row keeps its number
            table += [OutputRow(())] * _row(doc).gap
        table += [row._replace(hidden=_row(doc).hidden) for row in its_rows]
    if writing.format == "xlsx":
        xlsx.write(table, header_index, {at for at, key in enumerate(own) if key in hidden}, writing)
    else:
        delimited.write(table, writing)


def _rows(
    docs: Sequence[Doc], own: dict[str, Cell], writing: Writing
) -> tuple[OutputRow, list[list[OutputRow]]]:
    """The header, and each record's rows."""
    taken = {cell.text.strip() for cell in own.values()} | {NOTES}
    names = list(dict.fromkeys(name for doc in docs for name in doc.classes))
    classes = dict(zip(names, free_headings(names, taken), strict=True))
    # A column that is empty throughout may be waiting for a label's values, so it counts as added.
    filled = {key for doc in docs for key, value in doc.meta.items() if plain_value(value) is not None}
    notes: Record = {OWN_COLUMNS: [cell.text.strip() for key, cell in own.items() if key in filled]}
    notes |= ({CLASS_COLUMNS: classes} if classes else {}) | ({MATCHED: True} if has_matches(docs) else {})
    if translated := {key: own[key].text for key in META_COLUMNS if key in own and own[key].text != key}:
        notes[HEADINGS] = translated
    layout = (LongLayout if writing.wide is None else WideLayout)(docs, taken, notes, writing)
    header = OutputRow([*own.values(), *map(Cell, [*classes.values(), *layout.headings, NOTES])])
    rows = []
    for index, doc in enumerate(docs):
        unwritten = any(map(_has_other_meta, doc.spans))
        writing.check_losses(doc, index, {*DOC_KEYS, "scores", *([] if unwritten else ["meta"])})
        class_cells = [Cell(doc.classes.get(name), AS_TEXT) for name in classes]
        laid_out = layout.rows(doc, index, _own_cells(doc, own), class_cells)
        rows.append([_fitted(row, doc, index, writing) for row in laid_out])
    return header, rows


def _bare_rows(
    docs: Sequence[Doc], own: dict[str, Cell], writing: Writing
) -> tuple[OutputRow, list[list[OutputRow]]]:
    if any(doc.classes for doc in docs):
        writing.omit("classes")
    rows = (OutputRow([*_own_cells(doc, own).values()]) for doc in docs)
    fitted = [[_fitted(row, docs[index], index, writing)] for index, row in enumerate(rows)]
    return OutputRow([*own.values()]), fitted


def _own_cells(doc: Doc, own: Iterable[str]) -> dict[str, Cell]:
    read = _row(doc).cells
    cells = {key: Cell(plain_value(doc.meta.get(key)), read.get(key, EMPTY).format) for key in own}
    return cells | {"text": Cell(doc.text)}


def _without(row: OutputRow, columns: Collection[int]) -> OutputRow:
    return row._replace(cells=[cell for column, cell in enumerate(row.cells) if column not in columns])


def _has_other_meta(span: Span) -> bool:
    only_source = span.meta.get(OURS, {}) in ({}, {SOURCE: note(span, SOURCE)})
    return bool(span.meta.keys() - {*fields_of([span]), OURS}) or not only_source


def _row(doc: Doc) -> SheetRow:
    return doc.source if isinstance(doc.source, SheetRow) else _NO_ROW


def _own_columns(docs: Iterable[Doc]) -> dict[str, Cell]:
    """The heading for each key of `meta`, and for "text", in the order that they had in their sheet."""
    columns: dict[str, Cell] = {}
    for doc in docs:
        for key, heading in _row(doc).sheet.headings.items():
            if key in doc.meta or key == "text":
                columns.setdefault(key, heading)
        for key in (*doc.meta, "text"):
            if key not in columns:
                columns[key] = Cell(f"{key} (meta)" if str(key).lower() == NOTES else plain_value(key))
    return columns or {"text": Cell("text")}


def _translated_columns(docs: Sequence[Doc], own: dict[str, Cell], writing: Writing) -> dict[str, Cell]:
    """The headings that we chose, in the sheet's language. Those that came from a sheet stay as they are."""
    if writing.language == "en":
        return {}
    kept = {key for doc in docs for key in _row(doc).sheet.headings}
    taken = {cell.text.strip() for key, cell in own.items() if key != "text"}
    taken |= {*(writing.wide or ()), *(name for doc in docs for name in doc.classes)}
    keys = [key for key in META_COLUMNS if key in own and key not in kept and not writing.bare]
    headings = free_headings((in_language(say(key), writing.language) for key in keys), taken)
    columns = dict(zip(keys, map(Cell, headings), strict=True))
    # The text's column is found by its heading alone, and there "text" overrules any other.
    text = in_language(say("text"), writing.language)
    if "text" not in kept and {"text", text}.isdisjoint(map(folded, taken)):
        columns["text"] = Cell(text)
    return columns


def _fitted(row: OutputRow, doc: Doc, index: int, writing: Writing) -> OutputRow:
    workbook, cells = writing.format == "xlsx", []
    for cell in (Cell(plain_value(value), format) for value, format in row.cells):
        if (fitted := (xlsx if workbook else delimited).fit(cell.text)) != cell.text:
            too_long = f"the end of a cell longer than {xlsx.MAX_CELL_LENGTH:,} characters"
            writing.lose(doc, index, too_long if workbook else "a NUL or a lone surrogate")
        cells.append(cell if fitted == cell.text else Cell(fitted))
    return row._replace(cells=cells)
