"""The guard on outputs: no command replaces a file that it also reads.

Readers call `will_read` and writers `will_write`. Within one `command`, whichever comes second is refused.
"""

import json
import os
import signal
import stat
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, TypeVar

from spanloom.errors import SpanloomError

File = Path | IO[Any]  # a standard stream may be a file too, as in `< gold.jsonl`
Inode = tuple[int, int]  # the same under every name and link
Result = TypeVar("Result")

_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


@dataclass
class _Files:
    inputs: dict[Inode, File] = field(default_factory=dict)
    outputs: dict[Inode, File] = field(default_factory=dict)


_current: ContextVar[_Files | None] = ContextVar("files", default=None)


@contextmanager
def command() -> Iterator[None]:
    """Mark one command's extent, as a block or a decorator. A nested one is part of the outer one."""
    if _current.get():
        yield
        return
    token = _current.set(_Files())
    try:
        with _unwinding_when_stopped():
            yield
    finally:
        _current.reset(token)


@contextmanager
def collecting_inputs() -> Iterator[list[Path]]:
    """The list that it yields has the command's input files once the block ends, for `having_read`."""
    inputs: list[Path] = []
    with command():
        yield inputs
        files = _current.get() or _Files()
        inputs += [file.absolute() for file in files.inputs.values() if isinstance(file, Path)]


@contextmanager
def glancing() -> Iterator[None]:
    """A file that the block opens only to see what it is does not become an input."""
    token = _current.set(None)
    try:
        yield
    finally:
        _current.reset(token)


def having_read(inputs: Iterable[Path], results: Iterable[Result]) -> Iterator[Result]:
    """Lazy results, whose earlier inputs are also those of the command that consumes them."""
    for file in inputs:
        will_read(file)
    yield from results


def will_read(file: File) -> None:
    if (files := _current.get()) and (inode := _inode(file)):
        if (output := files.outputs.get(inode)) and _inode(output) == inode:  # or it has been replaced since
            raise _clash(output, file)
        files.inputs[inode] = file


def will_write(file: File) -> None:
    if (files := _current.get()) and (inode := _inode(file)):
        if (source := files.inputs.get(inode)) and _inode(source) == inode:
            raise _clash(file, source)
        files.outputs[inode] = file


def refuse_model_file(path: Path) -> None:
    """A model is only ever replaced whole, since its manifest has the checksum of each file."""
    real, own = path.resolve(), []
    with suppress(OSError, ValueError, LookupError, TypeError):
        manifest = json.loads(real.with_name("manifest.json").read_bytes()) if real.is_file() else {}
        own = ["manifest.json", *manifest["checksums"]] if manifest["spanloom"] else []
    if real.name in own:
        raise SpanloomError(
            f"writing {path} would overwrite part of the model {real.parent}. Choose another -o."
        )


def _inode(file: File) -> Inode | None:
    """`None` for anything but an existing regular file, since nothing else can be overwritten."""
    try:
        status = file.stat() if isinstance(file, Path) else os.fstat(file.fileno())
    except (OSError, ValueError, AttributeError):
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) and status.st_ino else None


def _clash(output: File, source: File) -> SpanloomError:
    written = output if isinstance(output, Path) else "to standard output"
    read = source if isinstance(source, Path) else "on standard input"
    return SpanloomError(f"writing {written} would overwrite the input {read}. Choose another -o.")


@contextmanager
def _unwinding_when_stopped() -> Iterator[None]:
    """Make SIGTERM and SIGHUP unwind as Ctrl-C does, so that drafts and child processes are cleaned up.

    The signal then ends the process as usual. A program's own handlers are left alone.
    """
    received: list[int] = []

    def interrupt(number: int, _: object) -> None:
        received.append(number)
        signal.signal(number, signal.SIG_DFL)  # a second one ends the process at once
        raise KeyboardInterrupt

    on_main_thread = threading.current_thread() is threading.main_thread()
    taken = [each for each in _STOP_SIGNALS if on_main_thread and signal.getsignal(each) == signal.SIG_DFL]
    for number in taken:
        signal.signal(number, interrupt)
    try:
        yield
    finally:
        for number in taken:
            if signal.getsignal(number) is interrupt:
                signal.signal(number, signal.SIG_DFL)
        if received:
            with suppress(OSError, ValueError):
                sys.stdout.flush()
            signal.raise_signal(received[0])
