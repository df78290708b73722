"""The reading options, which every command that reads files shares."""

import codecs
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from spanloom.errors import SpanloomError, check_known, unknown
from spanloom.text.schemes import scheme_named

OFFSETS = ("code-points", "utf-16")
TASKS = ("words", "pos")
SPAN_PARTS = ("start", "end", "label", "text")
RECORDS = ("line", "paragraph", "file")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """docs/reference/formats.md explains each. `None` leaves the matter to be recognised from the content."""

    format: str | None = None
    encoding: str | None = None
    rename: Mapping[str, str] = field(default_factory=dict)
    covers: Sequence[str] | None = None
    task: str | None = None

    # Spans given as offsets
    skip_invalid: bool = False
    offsets: str | None = None
    inclusive_ends: bool = False
    default_label: str | None = None

    # Column files
    scheme: str | None = None
    strict: bool = False
    token_column: int | None = None
    tag_column: int | None = None
    join: str | None = None
    position_suffix: bool = False

    # JSON, Parquet and Arrow
    records_key: str | None = None
    labels_key: str | None = None
    span_keys: Mapping[str, str] = field(default_factory=dict)
    exclusive_ends: bool = False
    offsets_from: int | None = None
    tag_names: Sequence[str] | None = None

    # Sheets
    text_column: str | None = None
    label_columns: Sequence[str] | None = None
    keep_columns: bool = False
    sheet: str | None = None

    # Plain text
    record: str | None = None

    @property
    def texts_only(self) -> bool:
        """Commands such as `tag`, which have no use for a file's labels, ask for no label columns."""
        return self.label_columns == ()

    @property
    def names_json_keys(self) -> bool:
        """Whether the user has described the JSON's layout, which rules out a labelling tool's own."""
        return bool(
            self.labels_key or self.span_keys or self.records_key or self.tag_names or self.offsets_from
        )

    @property
    def names_columns(self) -> bool:
        return bool(self.tag_column or self.token_column)

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "ReadOptions":
        check_known("reading option", options, [option.name for option in fields(cls)])
        return cls(**options)

    def __post_init__(self) -> None:
        if self.encoding:
            check_encoding(self.encoding)
        if self.scheme:
            scheme_named(self.scheme)
        if self.offsets not in (*OFFSETS, None):
            raise unknown("kind of offsets", str(self.offsets), OFFSETS)
        if self.offsets_from not in (0, 1, None):
            raise SpanloomError("--offsets-from must be 0 or 1.")
        if self.inclusive_ends and self.exclusive_ends:
            raise SpanloomError("pass either --inclusive-ends or --exclusive-ends, not both.")
        if self.record and self.record not in RECORDS:
            raise unknown("kind of record", self.record, RECORDS)
        if self.task and self.task not in TASKS:
            raise unknown("task", self.task, TASKS)
        if isinstance(self.covers, str):
            raise TypeError(f"covers must be a list of labels, such as [{self.covers!r}]")
        if isinstance(self.tag_names, str):
            raise TypeError('tag_names must be a list of tags, such as ["O", "B-PER", "I-PER"]')
        check_known("part of a span", self.span_keys, SPAN_PARTS)
        for old, new in self.rename.items():
            if not isinstance(new, str) or not new.strip():
                raise SpanloomError(f"--rename gives {old} the name {new!r}, which cannot be a label.")
        if any(column is not None and column < 1 for column in (self.token_column, self.tag_column)):
            raise SpanloomError("columns are counted from 1.")


def check_encoding(name: str) -> None:
    try:
        codecs.lookup(name)
        "".encode(name)
    except LookupError:
        raise SpanloomError(f"unknown encoding {name!r}. Try utf-8, gb18030, big5 or utf-16.") from None
