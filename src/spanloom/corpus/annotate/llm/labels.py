"""The labels to ask for, each with any description: from a list, a mapping or a file."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from spanloom.errors import SpanloomError, quote, warn
from spanloom.files import PathLike
from spanloom.formats.options import ReadOptions
from spanloom.formats.reading import Reading
from spanloom.formats.resources.toml_files import parse_toml
from spanloom.formats.sheets import delimited
from spanloom.formats.sheets.workbooks import xlsx

Labels = PathLike | Iterable[str] | Mapping[str, str]
Entry = tuple[str, str]  # a label and its description

MAX_LABELS, MAX_NAME_LENGTH = 1000, 60
_FILE_NAME = re.compile(r"(?i).*\.(txt|md|csv|tsv|xlsx?|ods|toml|jsonl?|ya?ml)")
_COMMA = re.compile("[,，、;；]")
_BULLET = re.compile(r"^(?:[-*•]\s+|\d+[.、)）]\s*)")
# Between a label and its description. One space is not enough in English, where "job title" is a label.
_SEPARATOR = re.compile(r"\s*(?:[\t:：=＝,，]|\s[-–—]+\s|——|(?=[(（].*[)）]$))|\s+(?=[^\0-\x7f])|\s{2,}")
_NAME_HEADING = re.compile(r"(?i)(entity[ _])?(label|name|type|tag)s?|(实体|标签)?(标签|类型|类别|名称)名?")
_NOTE_HEADING = re.compile("(?i)desc(ription)?s?|definition|meaning|说明|描述|定义|含义|解释")
_TAG = re.compile("[BIMESLU]-(.+)")


def read_labels(given: Labels, encoding: str | None = None) -> dict[str, str]:
    """Each label's description, which may be empty. A string is a file's name, or labels between commas."""
    if isinstance(given, str) and not (_FILE_NAME.fullmatch(given) or os.path.isfile(given)):  # noqa: PTH113
        given = _COMMA.split(given)
    if not isinstance(given, str | os.PathLike):
        return _checked(_entries(given if isinstance(given, Mapping) else list(given)), "--labels")
    if not (path := Path(given)).is_file():
        raise SpanloomError(f"{path}: there is no such file. Give --labels A,B,... or a file of labels.")
    return _checked(_read(Reading(path, ReadOptions(encoding=encoding))), str(path))


def _read(reading: Reading) -> Iterable[Entry]:
    if xlsx.is_workbook(reading):
        with xlsx.opened(reading) as book:
            sheets = ([[cell.text for cell in row] for _, row in book.rows(name)] for name in book.sheets)
            return _table(reading, next(filter(None, sheets), []))
    if reading.suffix in (".csv", ".tsv"):
        dialect = delimited.dialect(reading, lambda row: _name_column([cell.text for cell in row]) >= 0)
        rows = delimited.rows(reading, reading.lines(), *dialect)
        return _table(reading, [[cell.text for cell in row] for _, row in rows])
    text = "".join(line for _, line in reading.lines())
    try:
        if reading.suffix == ".toml":
            return list(_entries(parse_toml(Path(reading.name))))
        if reading.suffix == ".json" or text.lstrip().startswith(("{", "[")):
            return list(_entries(json.loads(text)))
    except (ValueError, RecursionError) as error:
        raise SpanloomError(f"{reading.name}: cannot read the labels: {error}") from None
    lines = [line for line in map(str.strip, text.splitlines()) if line.strip("-") and line[0] != "#"]
    lines = lines[1:] if lines and lines[0].lower() == "labels:" else lines
    if len(lines) == 1 and not re.search("[\t:：=]", lines[0]):
        lines = _COMMA.split(lines[0])
    return _table(reading, [_SEPARATOR.split(_BULLET.sub("", line.strip()), 1) for line in lines])


def _entries(value: object) -> Iterator[Entry]:
    match value:
        case {"labels": list() | dict() as inner}:
            yield from _entries(inner)
        case Mapping():
            for name, about in value.items():
                about = about.get("description") if isinstance(about, Mapping) else about
                if isinstance(name, str) and name.isdecimal() and isinstance(about, str):  # id2label
                    yield about, ""
                else:
                    yield str(name), about if isinstance(about, str) else ""
        case list():
            for item in value:
                match item:
                    case str():
                        yield item, ""
                    case {"label": str(name)} | {"name": str(name)} | {"text": str(name)}:
                        yield name, str(item.get("description") or "")
                    case _:
                        raise SpanloomError(f"{quote(item)} is not a label. Give its name as a string.")


def _name_column(row: Sequence[str]) -> int:
    """The column of labels if the row is a header, or else -1. NAME alone may well be a label."""
    cells = [cell.strip() for cell in row]
    if not any(
        _NOTE_HEADING.fullmatch(cell) or cell.lower() in ("label", "labels", "标签") for cell in cells
    ):
        return -1
    return next((at for at, cell in enumerate(cells) if _NAME_HEADING.fullmatch(cell)), -1)


def _table(reading: Reading, table: Iterable[Sequence[str]]) -> list[Entry]:
    """A description is the cell so headed, or else all other cells. Rows above a header are titles."""
    rows = [[cell.strip() for cell in row] for row in table if "".join(row).strip()]
    if header := next((row for row in rows[:10] if _name_column(row) >= 0), None):
        column, rows = _name_column(header), rows[rows.index(header) + 1 :]
        described = [at for at, cell in enumerate(header) if _NOTE_HEADING.fullmatch(cell)]
        others = described or [at for at in range(len(header)) if at != column]
        rows = [
            [row[at] for at in (column, *others) if at < len(row)] for row in rows if any(row[column:][:1])
        ]
    elif all(len(row) > 1 and row[0].isdecimal() for row in rows):  # the rows are numbered
        rows = [row[1:] for row in rows]
    filled = [[cell for cell in row if cell] for row in rows]
    if len(filled) == 1 and len(filled[0]) > 2 and not header:
        warn(f"{reading.name}: read one label, {filled[0][0]}. Give each label a row.")
    return [(name, "; ".join(cell for cell in rest if not cell.isdecimal())) for name, *rest in filled]


def _checked(entries: Iterable[Entry], where: str) -> dict[str, str]:
    labels: dict[str, str] = {}
    for name, description in entries:
        name = name.strip().strip("\"'`*").strip()
        if len(name) > MAX_NAME_LENGTH or len(name.split()) > 3:
            raise SpanloomError(f"{where}: {quote(name)} is too long for a label. Write LABEL: description.")
        if not name.isprintable():
            raise SpanloomError(f"{where}: the label {quote(name)} holds an invisible character. Remove it.")
        if name and not labels.get(name):
            labels[name] = " ".join(description.split())
    if any(map(_TAG.fullmatch, labels)) and all(name == "O" or _TAG.fullmatch(name) for name in labels):
        labels = {name[2:]: "" for name in labels if name != "O"}  # a list of tags: O, B-PER, I-PER
    if not 1 <= len(labels) <= MAX_LABELS:
        raise SpanloomError(f"{where} gives {len(labels):,} labels. Give from 1 to {MAX_LABELS:,}.")
    return labels
