"""Output that appears whole or not at all."""

import os
import shutil
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from spanloom.errors import SpanloomError
from spanloom.guard import command, refuse_model_file, will_write

PathLike = str | os.PathLike[str]


@contextmanager
def replacing_file(path: PathLike) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` only if the block succeeds."""
    target = Path(path)
    with command():
        check_output(target)
        if target.exists() and not target.is_file():  # a device or a pipe cannot be replaced
            yield target
        elif (descriptor := _descriptor(target)) is not None:
            yield from _appending(descriptor)
        else:
            yield from _replacing(target)


def cache_folder() -> Path:
    return Path(os.environ.get("SPANLOOM_CACHE") or Path.home() / ".cache" / "spanloom")


def check_output(path: PathLike) -> None:
    """Refuse a file that cannot or must not be written. A slow command calls this before it starts."""
    if (target := Path(path)).is_dir():
        raise SpanloomError(f"{path} is a folder. Give the name of a file to write.")
    will_write(target)
    refuse_model_file(target)


@contextmanager
def replacing_folder(path: PathLike) -> Iterator[Path]:
    """Yield an empty folder, which takes the place of `path` only if the block succeeds.

    The caller checks that nothing in the old folder is needed.
    """
    target = Path(path).resolve()
    draft, old = _beside(target), _beside(target)
    with command():
        try:
            draft.mkdir()
            yield draft
            if target.exists():
                target.rename(old)
            draft.rename(target)
        finally:
            if old.exists() and not target.exists():
                old.rename(target)
            shutil.rmtree(draft, ignore_errors=True)
            shutil.rmtree(old, ignore_errors=True)


def _replacing(path: Path) -> Iterator[Path]:
    target = path.resolve()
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
            raise SpanloomError(
                f"cannot replace {path}, so the result is in {kept}. Close any program that has it open."
            ) from None
    finally:
        draft.unlink(missing_ok=True)


def _descriptor(path: Path) -> int | None:
    """The open file that a name such as /dev/stdout or /dev/fd/3 stands for."""
    while path.exists() and path.parent.resolve() != Path("/dev/fd").resolve():
        if not path.is_symlink():
            return None
        path = path.parent / path.readlink()
    return int(path.name) if path.exists() else None


def _appending(descriptor: int) -> Iterator[Path]:
    """Copy the output to an open descriptor. Opening it again by name would erase what `>>` should keep."""
    with TemporaryDirectory(prefix="spanloom-") as folder:
        yield (draft := Path(folder, "output"))
        with draft.open("rb") as written, open(descriptor, "wb", closefd=False) as stream:
            shutil.copyfileobj(written, stream)


def _beside(target: Path) -> Path:
    """A free name in the target's folder, since only there is a rename atomic."""
    target.parent.mkdir(parents=True, exist_ok=True)
    prefix = f".{target.name[:40]}.{zlib.crc32(os.fsencode(target.name)):x}"
    return target.with_name(f"{prefix}.{uuid.uuid4().hex[:8]}.partial")
