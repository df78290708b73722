"""One file being read: its lines, and what is found wrong with them."""

import io
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import TextIO, cast

import chardet

from spanloom.errors import SpanloomError, count, some, warn
from spanloom.files import PathLike
from spanloom.formats.options import ReadOptions
from spanloom.guard import will_read
from spanloom.text.doc import Doc, Source
from spanloom.text.schemes import Scheme

STANDARD_STREAM = "-"
MAX_RECORD_LENGTH = 50_000_000  # characters
MAX_UNPACKED_BYTES = 500_000_000  # of a zip, or of a workbook, which is one
HEAD_LINES, HEAD_CHARACTERS = 200, 1_000_000  # how much of a file its format is recognised by
LISTED_LINES = 50

Line = tuple[int, str]  # its number, and its text with the line end
_UNDECODED = re.compile("[\udc80-\udcff\0]")
# Big5 is valid GB18030 too, but its punctuation and commonest characters come out in this private range.
_UNDECODED_OR_BIG5 = re.compile("[\udc80-\udcff\0\ue4c6-\ue765]")

SAMPLE_BYTES = 200_000
_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")


@dataclass(frozen=True)
class Finding:
    """Something wrong with a file. `kind` is a noun for it, such as "padded span"."""

    kind: str
    source: Source
    message: str


class Reading:
    """A file being read. A format's reader takes lines from it, and reports faults and repairs to it.

    Without a `listener`, the first fault is an error. With one, it gets every finding and reading goes on.
    """

    def __init__(
        self, path: PathLike, options: ReadOptions, listener: Callable[[Finding], None] | None = None
    ) -> None:
        self.path = None if str(path) == STANDARD_STREAM else Path(path)
        self.name = str(path) if self.path else "standard input"
        self.absolute = self.path and self.path.absolute()
        self.suffix = self.path.suffix.lower() if self.path else ""
        self.options = options
        self.listener = listener
        self.format = ""  # once it is recognised
        self.scheme: Scheme | None = None  # of the file's tags, once a reader has met any
        self.labels: set[str] = set()  # as the file spells them; gathered only if an option names labels
        self.gold: Reading | None = None  # the gold file, when this one holds predictions
        self.lenient = False  # whether ill-formed predicted tags still count as spans
        self.blank: Doc | None = None  # for a table with no rows, an empty record with its columns
        self._repairs: dict[tuple[str, str, str], list[int]] = defaultdict(list)
        self._notes: dict[tuple[str, str], list[int]] = defaultdict(list)
        self._rest = self._decode()
        will_read(self.path or sys.stdin)

    @cached_property
    def head(self) -> list[Line]:
        """The first lines, which `lines` will give again."""
        head, size = [], 0
        for line in islice(self._rest, HEAD_LINES):
            head.append(line)
            if (size := size + len(line[1])) > HEAD_CHARACTERS:
                break
        return head

    @property
    def sample(self) -> list[str]:
        """The lines of the head that are not blank."""
        return [line for _, line in self.head if line.strip()]

    def starts_with(self, *signatures: bytes) -> bool:
        """Whether the file starts with any of these bytes. False for a pipe, which would lose them."""
        if not self.path or not self.path.is_file():
            return False
        with self.path.open("rb") as file:
            return file.read(8).startswith(signatures)

    def extend_head(self) -> bool:
        """Double the head, for a format whose first records are long. False if there was no more."""
        more = list(islice(self._rest, len(self.head)))
        self.head.extend(more)
        return bool(more)

    def lines(self) -> Iterator[Line]:
        """Every line, once. Only LF, CRLF and CR end one, and none is translated."""
        return chain(self.head, self._rest)

    def companion(self, path: Path) -> "Reading":
        """Another file that is read with this one. Its warnings are given with this one's."""
        other = Reading(path, self.options, self.listener)
        other.gold, other.lenient = self.gold, self.lenient
        other._repairs, other._notes = self._repairs, self._notes
        return other

    def partner(self, suffix: str) -> "Reading":
        """The file of this name that has this suffix, be it this one or another."""
        path = self.path or Path(self.name)
        return self if path.suffix == suffix else self.companion(path.with_suffix(suffix))

    def source(self, line: int) -> Source:
        return Source(self.name, line, path=self.absolute, format=self.format)

    def keep_blank(self, doc: Doc) -> None:
        self.blank = replace(doc, source=replace(doc.source or self.source(1), header_only=True))

    def error(self, line: int, message: str) -> SpanloomError:
        """For a fault that leaves no way to read on."""
        return SpanloomError(f"{self.source(line)}: {message}")

    def fault(self, kind: str, line: int, message: str) -> None:
        """Raise an error, or tell the listener. If this returns, the reader should skip what is at fault."""
        if not self.listener:
            raise self.error(line, message)
        self.listener(Finding(kind, self.source(line), message))

    def invalid(self, kind: str, line: int, cause: str, remedy: str | None = None) -> None:
        """A fault in one span, which `skip_invalid` lets the reader drop."""
        if self.options.skip_invalid and not self.listener:
            warn(f"{self.source(line)}: dropped {cause}.")
        else:
            advice = f"{remedy} Otherwise correct it" if remedy else "Correct it"
            self.fault(kind, line, f"{cause}. {advice}, or pass --skip-invalid to drop such spans.")

    def repaired(self, action: str, kind: str, line: int, message: str) -> None:
        """Note a repair, to be summed up in the form "<action> 3 <kind>s" when the file ends."""
        if self.listener:
            self.listener(Finding(kind, self.source(line), message))
        else:
            self._repairs[self.name, action, kind].append(line)

    def note(self, kind: str, line: int, message: str) -> None:
        """Record something that was left out or assumed. `finish` warns of it once, with all its lines."""
        if self.listener:
            self.listener(Finding(kind, self.source(line), message))
        else:
            self._notes[self.name, message].append(line)

    def note_layout(self, how: str) -> None:
        """Say, once for a set of files, how a layout was inferred. The words follow "read as"."""
        if not self.listener:
            self._notes[self.name, f"read as {how}"] = []

    def check_size(self, line: int, size: int) -> None:
        if size > MAX_RECORD_LENGTH:
            limit = f"{MAX_RECORD_LENGTH:,} characters"
            raise self.error(line, f"a record is over the limit of {limit}. Split it.")

    def finish(self, noted: Counter[str] | None = None) -> None:
        """Warn of the repairs and notes. `noted` is shared by a set of files, so that no note is repeated."""
        noted = Counter() if noted is None else noted
        for (name, action, kind), lines in self._repairs.items():
            warn(f"{name}: {action} {count(len(lines), kind)}, at {_listed(lines)}.")
        for (name, message), lines in self._notes.items():
            noted[message] += 1
            if noted[message] == 1:
                warn(f"{name}, {_listed(lines, 10)}: {message}." if lines else f"{name}: {message}.")

    def _decode(self) -> Iterator[Line]:
        number = 0
        with self._open() as file:
            inferred = file.encoding == "gb18030" and not self.options.encoding
            faults = _UNDECODED_OR_BIG5 if inferred else _UNDECODED
            try:
                for number, line in enumerate(iter(lambda: file.readline(MAX_RECORD_LENGTH + 1), ""), 1):
                    self.check_size(number, len(line))
                    if found := faults.search(line):
                        raise self._not_text(number, file.encoding, nul=found[0] == "\0")
                    yield number, line.removeprefix("\ufeff") if number == 1 else line
            except UnicodeError:
                raise self._not_text(number + 1, file.encoding) from None

    @contextmanager
    def _open(self) -> Iterator[TextIO]:
        will_read(self.path or sys.stdin)  # again, for a stream that was made before its command began
        with self.path.open("rb") if self.path else nullcontext(sys.stdin.buffer) as source:
            buffered = io.BufferedReader(cast(io.RawIOBase, source), SAMPLE_BYTES)
            encoding = encoding_of(buffered.peek(), self.options.encoding)
            # Bad bytes are escaped, not raised at once, so that the error can name their line.
            file = io.TextIOWrapper(buffered, encoding, "surrogateescape", newline="")
            try:
                yield file
            finally:
                if not file.closed:  # as it may be when the interpreter exits
                    file.detach().detach()  # which leaves standard input open

    def _not_text(self, line: int, encoding: str, nul: bool = False) -> SpanloomError:
        remedy = "it holds a NUL character. Remove that" if nul else "if it mixes encodings, save it as UTF-8"
        return self.error(
            line,
            f"this is not {encoding.upper().removesuffix('-SIG')} text: {remedy}. If the file is in another "
            "encoding, name it, as in --encoding gb18030, big5 or cp1252.",
        )


def _listed(lines: list[int], limit: int = LISTED_LINES) -> str:
    return f"line{'s' * (len(set(lines)) > 1)} {some(sorted(set(lines)), limit)}"


def encoding_of(sample: bytes, named: str | None = None) -> str:
    """The encoding of a file that starts with `sample`. `named` applies only to files not in Unicode."""
    candidates = _UNICODE if named else (*_UNICODE, "gb18030")
    sample = sample.replace(b"\2", b" ")  # PaddleNLP's separator, which would make the file look binary
    found = chardet.detect(sample, include_encodings=candidates, no_match_encoding=None, compat_names=False)
    return name if (name := found["encoding"]) and name != "ascii" else named or "utf-8"
