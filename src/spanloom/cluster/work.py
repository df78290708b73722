"""Tagging one file of a job. It may be done again at any time, to the same result."""

import hashlib
import json
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from spanloom.api import write
from spanloom.errors import SpanloomError, SpanloomWarning
from spanloom.files import InUse, remove_drafts, replacing_file
from spanloom.formats.io import stream
from spanloom.tagging.tagger import Tagger, fingerprint
from spanloom.text.doc import Doc
from spanloom.text.normalize import normalize


class Task(NamedTuple):
    input: Path
    output: Path
    format: str

    @property
    def stamp(self) -> Path:
        """Hidden, so that the folder can be read as data."""
        return self.output.with_name(f".{self.output.name}.done")


class Outcome(NamedTuple):
    input: str
    records: int
    warnings: Sequence[str]
    fault: str | None


@dataclass(frozen=True)
class Work:
    tagger: Tagger
    reads: Mapping[str, Any]
    tagging: Mapping[str, Any]
    kinds: Mapping[str, str]  # to normalise, by label
    writing: Mapping[str, Any]

    def __call__(self, task: Task) -> Outcome:
        records, fault = 0, None

        def counted(docs: Iterable[Doc]) -> Iterator[Doc]:
            nonlocal records
            for doc in docs:
                records += 1
                yield doc

        with warnings.catch_warnings(record=True, action="always", category=SpanloomWarning) as caught:
            try:
                source = _state(task.input)  # before it is read, in case it grows meanwhile
                remove_drafts(task.output)
                docs = self.tagger.tag_many(stream(task.input, **self.reads), **self.tagging)
                write(
                    counted(normalize(docs, self.kinds) if self.kinds else docs),
                    task.output,
                    task.format,
                    **self.writing,
                )
                with replacing_file(task.stamp) as draft:
                    draft.write_text(self.stamp(task, source), "ascii")
            except InUse as error:  # in this folder, a kept copy would be read as more records
                error.kept.unlink()
                fault = f"cannot replace {task.output}. Close any program that has it open."
            except SpanloomError as error:
                fault = str(error)
            except OSError as error:
                fault = f"{error.filename or task.input}: {error.strerror or error}."
        said = [str(warning.message) for warning in caught if warning.category is SpanloomWarning]
        return Outcome(str(task.input), 0 if fault else records, said, fault)

    def finished(self, task: Task) -> bool:
        """Whether the output is there, and came from this input, this model and these options."""
        return (
            task.output.exists()
            and task.stamp.exists()
            and task.stamp.read_bytes() == self.stamp(task, _state(task.input)).encode()
        )

    def stamp(self, task: Task, source: tuple[int, int]) -> str:
        made = [self._identity, task.format, source, task.output.stat().st_size]
        return hashlib.sha256(json.dumps(made).encode()).hexdigest()

    @cached_property
    def _identity(self) -> str:
        options = self.reads, self.tagging, self.kinds, self.writing
        return fingerprint(self.tagger) + json.dumps(options, sort_keys=True, default=str)


def _state(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns
