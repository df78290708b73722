"""Numbers and users' text, formatted for both the terminal and pages."""

import re

from spanloom.language import Phrase, say
from spanloom.text.doc import Doc

_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Users' text, with a visible stand-in for each control code and each half of a surrogate pair."""
    return _UNPRINTABLE.sub("\ufffd", text.replace("\r\n", "\n"))


def place(doc: Doc, index: int) -> Phrase:
    """A record's file and line if it has them, or else its place in the list."""
    if doc.source:
        return say("{file}, line {line}", file=doc.source.file, line=doc.source.line)
    return say("record {number}", number=index + 1)


def percent(rate: float) -> str:
    return f"{100 * rate:.1f}"


def in_bytes(size: float) -> str:
    return _scaled(size, (" B", " kB", " MB", " GB"))


def rounded(number: float) -> str:
    return _scaled(number, ("", "k", "M", "G"))


def in_seconds(seconds: float) -> Phrase:
    if seconds >= 1000:
        return say("{minutes} min", minutes=f"{seconds / 60:,.0f}")
    return say("{seconds} s", seconds=f"{seconds:.{int(seconds < 10) + (seconds < 0.1)}f}")


def _scaled(number: float, suffixes: tuple[str, ...]) -> str:
    power = sum(number >= 999.5 * 1000**step for step in range(len(suffixes) - 1))
    value = number / 1000**power
    return f"{value:.{int(power > 0 and value < 9.95)}f}{suffixes[power]}"
