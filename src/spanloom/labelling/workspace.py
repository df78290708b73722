"""The folder beside the output, which holds all but the answers: labels, guidelines, skips and models."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock, Timeout

from spanloom.errors import SpanloomError
from spanloom.files import PathLike, check_output


@dataclass(frozen=True)
class State:
    labels: list[str] = field(default_factory=list)  # in the order of their keys on the page
    guidelines: str = ""
    skipped: list[str] = field(default_factory=list)


class Workspace:
    def __init__(self, output: Path, folder: Path) -> None:
        self.output, self.folder = output, folder
        self.models, self._file = folder / "models", folder / "state.json"
        try:
            stored = json.loads(self._file.read_bytes()) if self._file.exists() else {}
            self.state = msgspec.convert(stored, State)
        except ValueError as error:
            raise SpanloomError(
                f"{self._file} is damaged: {error}. Delete it; the answers are in {output}."
            ) from None
        if not output.exists():  # a fresh start, though an earlier output of this name left its folder
            shutil.rmtree(self.models, ignore_errors=True)
            self.update(labels=[], skipped=[])

    def update(self, **fields: Any) -> None:
        state = replace(self.state, **fields)
        self.write(self._file, json.dumps(asdict(state)).encode())
        self.state = state

    def write(self, path: Path, content: bytes) -> None:
        """Replace a file in one step. On return it is on the disk."""
        draft = self.folder / "draft"
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
        if os.name == "posix":
            descriptor = os.open(path.parent, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def check_answers_file(output: PathLike) -> None:
    check_output(path := Path(output))
    if path.suffix.lower() != ".jsonl" or (path.exists() and not path.is_file()):
        raise SpanloomError(
            f"answers are kept as JSON Lines, so -o must name a .jsonl file, not {output}. "
            "`spanloom convert` makes other formats from it."
        )


@contextmanager
def workspace_of(output: PathLike) -> Iterator[Workspace]:
    """Only one process at a time has it. The system frees the lock of one that is killed."""
    path = Path(output).resolve()
    folder = path.with_name(f"{path.name}.labelling")
    folder.mkdir(0o700, parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / "lock").acquire(timeout=0)
    except Timeout:
        raise SpanloomError(
            f"another `spanloom label` is writing {output}. Use its page, or choose another -o."
        ) from None
    with lock:
        yield Workspace(path, folder)
