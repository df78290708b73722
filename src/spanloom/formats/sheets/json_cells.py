"""A sheet with a column of tags or of spans, as pandas and `datasets` export one. It is read as JSON is."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from spanloom.errors import quote
from spanloom.formats.json.layout import layout_of
from spanloom.formats.json.reader import read_records
from spanloom.formats.json.records import Record, parse
from spanloom.formats.json.span_shape import Ambiguous
from spanloom.formats.reading import Reading
from spanloom.formats.sheets.cells import Sheet, SheetRow
from spanloom.formats.sheets.rows import DataRow, Header
from spanloom.text.doc import Doc

_ITEM = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|-?\d+"""
_ARRAY = re.compile(rf"\[\s*(?:(?:{_ITEM})\s+)+(?:{_ITEM})\s*]")  # NumPy leaves out the commas
_TAGS = re.compile(r"(?:O|[BIMESLU](?:[-_][^\s,]+)?)(?:[\s,]+(?:O|[BIMESLU](?:[-_][^\s,]+)?))+|\d+(?: \d+)+")


def nested_docs(
    reading: Reading, header: Header, sample: Sequence[DataRow], rows: Iterable[DataRow]
) -> Iterator[Doc] | None:
    """The records, if the sample has such a column. If not, `None`, and `rows` is not consumed."""
    keys = [cell.text.strip() or f"(column {at + 1})" for at, cell in enumerate(header.cells)]
    keys = [f"{key} (column {at + 1})" if key in keys[:at] else key for at, key in enumerate(keys)]
    text = keys[header.text] = reading.options.text_column or "text"
    nested = {key for at, key in enumerate(keys) if any(parsed(row[at].text) is not None for row in sample)}
    if not all(isinstance(parsed(row.text), list) and row.text[0] == "[" for row in sample if row.text):
        nested.discard(text)

    def record(row: DataRow) -> Record:
        cells = {key: row[at].value for at, key in enumerate(keys)} | {text: row.text}
        lists = {key: parsed(row[keys.index(key)].text or "[]") for key in nested}
        return cells | {key: value for key, value in lists.items() if value is not None}

    if not nested:
        return None
    shapes = [{key: each[key] for key in keys if key in {text, *nested}} for each in map(record, sample)]
    try:
        if not ((layout := layout_of(shapes, reading.options, {})).tags or layout.spans):
            return None
    except Ambiguous as error:
        raise reading.error(header.line, str(error)) from None

    def checked(row: DataRow) -> tuple[int, Record]:
        if isinstance(cell := (each := record(row)).get(layout.spans or ""), str):
            cause = f"{quote(cell)} is neither JSON nor a Python list"
            raise reading.error(row.line, f"{cause}. Correct the cell.")
        return row.line, each

    def still_hidden(doc: Doc) -> Doc:
        if not (book := header.worksheet) or not (source := doc.source):
            return doc
        sheet = Sheet(
            hidden={key for at, key in enumerate(keys) if at in book.hidden_columns},
            others=header.other_sheets,
        )
        hidden = source.line in book.hidden_rows
        row = SheetRow(source.file, source.line, sheet, {}, hidden=hidden, path=source.path)
        return replace(doc, source=row)

    return map(still_hidden, read_records(reading, map(checked, rows), {}))


def parsed(cell: str) -> Any:
    """The list or the object that a cell spells, if any."""
    if _TAGS.fullmatch(cell := cell.strip()):
        return cell.replace(",", " ").split()
    if _ARRAY.fullmatch(cell):
        cell = f"[{','.join(re.findall(_ITEM, cell))}]"
    with suppress(ValueError, RecursionError):
        if cell.startswith(("[", "{", "(")) and isinstance(value := parse(cell), list | dict):
            return value
    return None
