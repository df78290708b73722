"""Output that appears whole or not at all."""

import glob
import os
import shutil
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from spanloom.errors import SpanloomError

PathLike = str | os.PathLike[str]


class InUse(SpanloomError):
    def __init__(self, path: PathLike, kept: Path) -> None:
        super().__init__(
            f"cannot replace {path}, so the result is in {kept}. Close any program that has it open."
        )
        self.kept = kept


@contextmanager
def replacing_file(path: PathLike) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` only if the block succeeds."""
    target = Path(path)
    if target.is_dir():
        raise SpanloomError(f"{path} is a folder. Give the name of a file to write.")
    if target.exists() and not target.is_file():  # a device or a pipe cannot be replaced
        yield target
        return
    target = target.resolve()
    draft = _beside(target)
    try:
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        try:
            draft.replace(target)
        except PermissionError:  # as on Windows, while another program has the file open
            kept = target.with_stem(f"{target.stem}.{uuid.uuid4().hex[:4]}")
            draft.replace(kept)
            raise InUse(path, kept) from None
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def replacing_folder(path: PathLike) -> Iterator[Path]:
    """Yield an empty folder, which takes the place of `path` only if the block succeeds."""
    target = Path(path).resolve()
    draft, old = _beside(target), _beside(target)
    draft.mkdir()
    try:
        yield draft
        if target.exists():
            target.rename(old)
        draft.rename(target)
    finally:
        if old.exists() and not target.exists():
            old.rename(target)
        shutil.rmtree(draft, ignore_errors=True)
        shutil.rmtree(old, ignore_errors=True)


def remove_drafts(path: Path) -> None:
    """Those that a killed process left. Nothing else may be writing the file."""
    for draft in path.parent.glob(f"{glob.escape(_draft_prefix(path))}.*.partial"):
        if draft.is_file():
            draft.unlink(missing_ok=True)


def _draft_prefix(target: Path) -> str:
    return f".{target.name[:40]}.{zlib.crc32(os.fsencode(target.name)):x}"


def _beside(target: Path) -> Path:
    """A free name in the target's folder, since only there is a rename atomic."""
    target.parent.mkdir(parents=True, exist_ok=True)
    return target.with_name(f"{_draft_prefix(target)}.{uuid.uuid4().hex[:8]}.partial")
