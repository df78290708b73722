"""Parquet and Arrow: a column of texts, their labels, and the records' own. Files are streamed."""

import datetime
import json
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice, takewhile
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from spanloom.errors import SpanloomError, quote, require_extra, some
from spanloom.files import replacing_file
from spanloom.formats.json import native
from spanloom.formats.json.reader import read_records
from spanloom.formats.json.records import Record, dump
from spanloom.formats.reading import Reading
from spanloom.formats.sampling import peek
from spanloom.formats.sheets.cells import Cell, plain_value
from spanloom.formats.writing import Writing
from spanloom.text.doc import DOC_KEYS, SPAN_KEYS, Doc, is_record

REST = "spanloom_json"  # a column of JSON, for the values that fit no other column
_SIGNATURE = b"PAR1\x15"
_BATCH = 10_000
_PLAIN = str, int, float, bool, bytes, datetime.date, datetime.datetime


class _TextColumn(NamedTuple):
    name: str = "text"
    following: int = 0  # how many columns come after it


class _Row(dict[str, Any]):
    """A record's `meta` that knows its file's columns, so that they can be written again as they were."""

    columns: Mapping[str, Any]
    text_column: _TextColumn


def recognise(reading: Reading) -> bool:
    """Hive names its files with no suffix."""
    return reading.suffix in (".parquet", ".arrow", ".feather") or reading.starts_with(_SIGNATURE)


def read(reading: Reading) -> Iterator[Doc]:
    """A record's line is its row, from 1."""
    require_extra("parquet", "Parquet", "pyarrow")
    import pyarrow

    if not (path := reading.path):
        raise SpanloomError("Parquet cannot be read from standard input. Name the file.")
    is_arrow = reading.suffix != ".parquet" and not reading.starts_with(_SIGNATURE)
    try:
        with pyarrow.OSFile(str(path)) as file:
            schema, batches = _opened(file, is_arrow)
            column, partitions = _text_column(reading, schema.names), _partitions(path)
            own = {each.name: each.type for each in schema if each.name not in (column, REST)}
            rows: Iterator[Record] = (
                partitions | _cleaned(row, column) for batch in batches for row in batch.to_pylist()
            )
            text = _TextColumn()
            if column:
                following = set(schema.names[schema.names.index(column) :]) - {column, REST, *DOC_KEYS}
                text = _TextColumn(column, len(following))
            first, rows = peek(rows, 1)
            if column and not first:
                meta = dict.fromkeys(key for key in own if key not in DOC_KEYS)
                reading.keep_blank(
                    _typed(Doc("", meta=meta, covers=None if "spans" in own else ()), own, text)
                )
            if REST in schema.names:
                for line, row in enumerate(rows, 1):
                    rest = json.loads(row.pop(REST) or "{}")
                    if doc := native.to_doc(reading, line, row | rest):
                        yield _typed(doc, {} if rest.keys() & own.keys() - set(DOC_KEYS) else own, text)
                return
            for doc in read_records(reading, enumerate(rows, 1), _tag_names(schema)):
                yield _typed(doc, {key: kind for key, kind in own.items() if key in doc.meta}, text)
    except SpanloomError:
        raise
    except (pyarrow.ArrowException, ValueError, TypeError, OverflowError, OSError) as error:
        kind = "Arrow" if is_arrow else "Parquet"
        raise SpanloomError(f"{reading.name} cannot be read as {kind}: {error}") from None


def _opened(file: Any, is_arrow: bool) -> tuple[Any, Iterator[Any]]:
    """The schema and the batches. `datasets` saves Arrow as a stream, and others as a file."""
    import pyarrow.parquet

    if not is_arrow:
        table = pyarrow.parquet.ParquetFile(file)
        return table.schema_arrow, table.iter_batches(_BATCH)
    is_file = file.read(6) == b"ARROW1"
    file.seek(0)
    table = (pyarrow.ipc.open_file if is_file else pyarrow.ipc.open_stream)(file)
    return table.schema, map(table.get_batch, range(table.num_record_batches)) if is_file else iter(table)


def _partitions(path: Path) -> Record:
    """The columns that Hive keeps in the names of folders, such as year=2024."""
    columns: Record = {}
    for folder in takewhile(lambda folder: "=" in folder.name[1:], path.absolute().parents):
        key, value = map(unquote, folder.name.split("=", 1))
        number = re.fullmatch(r"0|-?[1-9][0-9]{0,17}", value)
        columns[key] = None if value == "__HIVE_DEFAULT_PARTITION__" else int(value) if number else value
    return dict(reversed(columns.items()))


def _tag_names(schema: Any) -> dict[str, list[str]]:
    """What `datasets` notes of each column that lists a ClassLabel for each token."""
    features = json.loads((schema.metadata or {}).get(b"huggingface", "{}")).get("info", {}).get("features")
    names = {}
    for column, feature in (features or {}).items():
        match feature:
            case {"feature": {"names": list(tags)}} | [{"names": list(tags)}]:
                names[column] = tags
    return names


def _cleaned(row: Record, column: str | None) -> Record:
    row = {key: None if isinstance(v, float) and not math.isfinite(v) else v for key, v in row.items()}
    if column:
        text = row.pop(column)
        row["text"] = "" if text is None else text
    return row


def _typed(doc: Doc, columns: Mapping[str, Any], text_column: _TextColumn) -> Doc:
    meta = _Row(doc.meta)
    meta.columns, meta.text_column = columns, text_column
    return replace(doc, meta=meta)


def with_column_types(
    originals: Sequence[Doc], changed: Sequence[Doc], rename: Callable[[str], str]
) -> list[Doc]:
    """The changed records, in which a column keeps its type, or becomes text if some of its values have.

    `rename` is what was done to the keys of `meta`, and is done to the name of the texts' column.
    """
    require_extra("parquet", "Parquet", "pyarrow")
    metas, types = [dict(doc.meta) for doc in changed], dict[str, Any]()
    for key in dict.fromkeys(key for meta in metas for key in meta):
        kinds = {getattr(doc.meta, "columns", {}).get(key) for doc in originals}
        before, after = [doc.meta.get(key) for doc in originals], [meta.get(key) for meta in metas]
        kind, values = _column(before, after, kinds.pop() if len(kinds) == 1 else None)
        types |= {} if kind is None else {key: kind}
        for meta, value in zip(metas, values, strict=True):
            meta.update({key: value} if key in meta else {})
    text = _text_column_of(originals)
    text = text._replace(name=rename(text.name))
    return [_typed(replace(doc, meta=meta), types, text) for doc, meta in zip(changed, metas, strict=True)]


def _column(before: list[Any], after: list[Any], kind: Any) -> tuple[Any, list[Any]]:
    """A column's type and values. `kind` is the type that it was read with, and `None` is no known type."""
    import pyarrow

    if kind is None and all(value is None for value in after):
        return pyarrow.string(), after
    unchanged = after == plain_value(before)
    if kind is None and (unchanged or not any(isinstance(value, str) for value in after)):
        return None, after
    if kind is not None:
        values = before if unchanged else after
        with suppress(pyarrow.ArrowException, TypeError, OverflowError):
            return pyarrow.array(values, kind if unchanged else None).type, values
    texts = [None if value is None else Cell(value).text for value in after]
    return None if kind is None else pyarrow.string(), texts


def _text_column_of(docs: Sequence[Doc]) -> _TextColumn:
    return docs[0].meta.text_column if docs and isinstance(docs[0].meta, _Row) else _TextColumn()


def write_table(records: Iterator[Record], path: Path) -> None:
    """For records with tokens and tags, which all have the same keys and types."""
    require_extra("parquet", "Parquet", "pyarrow")
    import pyarrow

    first, records = peek(records, 1)
    sample = (first[0] if first else {"text": ""}) | {"tokens": [""], "ner_tags": [""]}
    _write_rows(records, pyarrow.Table.from_pylist([sample]).schema, path)


def _write_rows(rows: Iterator[Record], schema: Any, path: Path) -> None:
    import pyarrow.parquet

    with replacing_file(path) as draft, pyarrow.parquet.ParquetWriter(draft, schema) as file:
        while batch := list(islice(rows, _BATCH)):
            file.write_table(pyarrow.Table.from_pylist(batch, schema))


def write(docs: Iterable[Doc], writing: Writing) -> None:
    """The first batch settles the columns. A later value that does not fit one goes to REST."""
    require_extra("parquet", "Parquet", "pyarrow")
    import pyarrow.parquet

    if not writing.path:
        raise SpanloomError("Parquet cannot go to standard output. Name a file with -o.")
    first, docs = peek(iter(docs), 1)
    kept = enumerate(filter(is_record, docs))
    typed = ((_record(doc, n, writing), getattr(doc.meta, "columns", {})) for n, doc in kept)
    batch, records = peek(typed, _BATCH)
    samples = {key: v for record, _ in reversed(batch) for key, v in record.items() if _is_plain(v)}
    samples["text"] = ""
    types = {key: pyarrow.scalar(value).type for key, value in samples.items()}
    types |= getattr(first[0].meta, "columns", {}) if first else {}
    types = {key: kind for key, kind in types.items() if key not in (*DOC_KEYS[1:], REST)}
    samples = {key: value for key, value in samples.items() if types.get(key) == pyarrow.scalar(value).type}
    span = pyarrow.scalar({"start": 0, "end": 0, "label": "", "text": "", "score": 0.0}).type
    schema = pyarrow.schema([*types.items(), ("spans", pyarrow.list_(span)), (REST, pyarrow.string())])
    rows = (_row(record, columns, types, samples) for record, columns in records)
    if writing.bare:
        _write_bare(pyarrow.Table.from_pylist(list(rows), schema), first, writing.path)
    else:
        _write_rows(rows, schema, writing.path)


def _write_bare(table: Any, first: Sequence[Doc], path: Path) -> None:
    """Unlabelled records in their own columns, in order. REST is kept only if something went there."""
    import pyarrow.parquet

    text, own = _text_column_of(first), [name for name in table.column_names if name not in (*DOC_KEYS, REST)]
    names = list(dict.fromkeys([*(key for doc in first for key in doc.meta if key in own), *own]))
    names.insert(max(len(names) - text.following, 0), "text")
    names += [REST] * (table[REST].null_count < len(table))
    headings = [text.name if name == "text" and text.name not in own else name for name in names]
    with replacing_file(path) as draft:
        pyarrow.parquet.write_table(table.select(names).rename_columns(headings), draft)


def _text_column(reading: Reading, names: Sequence[str]) -> str | None:
    wanted = [reading.options.text_column.lower()] if reading.options.text_column else ["text", "文本"]
    found = [name for name in names if name.strip().lower() in wanted]
    if not found and not reading.options.text_column:
        return None
    if not found:
        remedy = f"Give --text-column one of: {some(names, 30)}."
        raise SpanloomError(f"{reading.name} has no column {quote(wanted[0])}. {remedy}")
    if "text" in names and found[0] != "text":
        raise SpanloomError(f"{reading.name} also has a column 'text', which would be lost. Rename it.")
    return found[0]


def _record(doc: Doc, index: int, writing: Writing) -> Record:
    if not _is_plain(doc.text):
        writing.lose(doc, index, "a lone surrogate")
        doc = replace(
            doc, text=_without_surrogates(doc.text), spans=[replace(span, text="") for span in doc.spans]
        )
    record = native.to_record(doc, writing.offsets)
    return {key: value for key, value in record.items() if key != "covers"} if writing.bare else record


def _is_plain(value: Any) -> bool:
    if type(value) is str:
        return _without_surrogates(value) == value
    return type(value) in _PLAIN and (type(value) is not int or -(2**63) <= value < 2**63)


def _without_surrogates(text: str) -> str:
    return text.encode("utf-8", "replace").decode()


def _row(
    record: Record, columns: Mapping[str, Any], types: Mapping[str, Any], samples: Mapping[str, Any]
) -> Record:
    """A record as a row. `columns` has the types that it was read with, and `types` those being written."""

    def fits(key: str, value: Any) -> bool:
        if key in types and (value is None or (key in columns and columns[key] == types[key])):
            return True
        if key not in samples:
            return False
        zones = (getattr(each, "tzinfo", None) is None for each in (value, samples[key]))
        return type(value) is type(samples[key]) and _is_plain(value) and len(set(zones)) == 1

    row = {key: value for key, value in record.items() if fits(key, value)} | {"spans": record["spans"]}
    rest = {key: value for key, value in record.items() if key not in row}
    if any(span.keys() - SPAN_KEYS for span in record["spans"]):
        rest["spans"] = record["spans"]
    return row | {REST: dump(rest).rstrip().encode("utf-8", "backslashreplace").decode() if rest else None}
