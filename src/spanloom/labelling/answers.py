"""The output file, which is the only store of accepted texts. So a user's edits to it always count."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from spanloom.errors import SpanloomError
from spanloom.formats.json.records import Record
from spanloom.labelling.records import HELD_OUT, as_doc, encoded, is_unreviewed, key_of
from spanloom.labelling.workspace import Workspace
from spanloom.text.drafts import notes_of


class _Line(NamedTuple):
    record: Record
    content: bytes  # a line that the page has not changed is written back as it was


class Answers:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._path = workspace, workspace.output
        self._lines: list[_Line] = []
        self._stamp: tuple[int, ...] | None = None
        self.records: dict[str, Record] = {}  # by text
        self.counts: Counter[str] = Counter()  # spans by label
        self._narrowed: set[str] = set()  # the texts that `relabel` gave their `covers`
        self.held_out = 0
        self.changes = 0
        self.refresh()

    def refresh(self) -> None:
        """Read the file if another program has changed it. If it is gone, write it again."""
        if not self._path.exists():
            self._write(self._lines)
        elif (stamp := self._stamp_now()) != self._stamp:
            contents = self._path.read_bytes().removeprefix(b"\xef\xbb\xbf").split(b"\n")
            lines = [self._parsed(n, content) for n, content in enumerate(contents, 1) if content.strip()]
            self._adopt(lines, stamp)

    def put(self, record: Record) -> None:
        new, text = _Line(record, encoded(record)), record["text"]
        old = self.records.get(text)
        lines = [new if line.record is old else line for line in self._lines]
        self._write(lines if old else [*lines, new])

    def remove(self, text: str) -> None:
        if old := self.records.get(text):
            self._write([line for line in self._lines if line.record is not old])

    def relabel(self, before: Sequence[str], after: Sequence[str]) -> None:
        """Nobody looked for a new label in the earlier texts, so those cover only the earlier labels."""

        def relabelled(line: _Line) -> _Line:
            record, covers = line.record, line.record.get("covers")
            if covers is None and before and not set(after) <= set(before):
                record = record | {"covers": list(before)}
                self._narrowed.add(record["text"])
            elif record["text"] in self._narrowed and set(covers or ()) == set(after):  # it was removed again
                record = {key: value for key, value in record.items() if key != "covers"}
            return line if record is line.record else _Line(record, encoded(record))

        if (lines := list(map(relabelled, self._lines))) != self._lines:
            self._write(lines)

    def _write(self, lines: list[_Line]) -> None:
        self._workspace.write(self._path, b"".join(line.content for line in lines))
        self._adopt(lines, self._stamp_now())

    def _adopt(self, lines: list[_Line], stamp: tuple[int, ...]) -> None:
        before = {id(line): line for line in self._lines}
        self._count((line.record for line in lines if not before.pop(id(line), None)), 1)
        self._count((line.record for line in before.values()), -1)
        self._lines, self._stamp, self.changes = lines, stamp, self.changes + 1
        self.records = {line.record["text"]: line.record for line in lines}

    def _count(self, records: Iterable[Record], sign: int) -> None:
        for record in records:
            self.held_out += sign * bool(notes_of(record).get(HELD_OUT))
            for span in record["spans"]:
                self.counts[span["label"]] += sign

    def _stamp_now(self) -> tuple[int, ...]:
        status = self._path.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns

    def _parsed(self, number: int, content: bytes) -> _Line:
        where, remedy = f"{self._path}, line {number}", "Correct the line, or choose another -o."
        try:
            record = json.loads(content.decode())
            as_doc(record)
            if any(type(offset) is not int for span in record["spans"] for offset in key_of(span)[:2]):
                raise TypeError
        except SpanloomError as error:
            raise SpanloomError(f"{where}: {error}. {remedy}") from None
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
            raise SpanloomError(
                f'{where} is not a JSON record in UTF-8 with a "text" and "spans". {remedy}'
            ) from None
        if is_unreviewed(record):
            raise SpanloomError(
                f"{where} was not labelled by a person. To review this file, give it as the pool, "
                "and choose another -o."
            )
        return _Line(record, content + b"\n")
