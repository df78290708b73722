"""A window of a record, with whatever else is known of that stretch of it."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple, TypeVar

from spanloom.errors import SpanloomError
from spanloom.text.doc import Doc, Span, Word, place
from spanloom.text.windows import Window

Stretch = TypeVar("Stretch", Span, Word)

_START, _END = attrgetter("start"), attrgetter("end")


class Passage(NamedTuple):
    """Words and forced spans are in order, do not overlap, and keep their offsets in the record."""

    text: str
    start: int = 0
    words: Sequence[Word] = ()
    forced: Sequence[Span] = ()

    @classmethod
    def of(
        cls, text: str, window: Window, words: Sequence[Word] = (), forced: Sequence[Span] = ()
    ) -> "Passage":
        words, forced = words and _touching(words, window), forced and _touching(forced, window)
        return cls(text[window.start : window.end], window.start, words, forced)


def required_words(record: str | Doc, index: int, columns: int = 0) -> list[Word]:
    """A record's words in order, for a model that reads their features or is held to their edges."""
    doc = Doc(record) if isinstance(record, str) else record
    words = sorted(doc.words, key=_START)
    if doc.text.strip() and not words:
        fault = "no words"
    elif any(word.end > following.start for word, following in pairwise(words)):
        fault = "words that overlap"
    elif any(len(word.features) < columns for word in words):
        fault = "a word with too few features"
    else:
        return words
    remedy = (
        f"A model trained with columns=true needs words with their extra columns ({columns} here)."
        if columns
        else "Give each record its words (--from words reads them separated by spaces), "
        "or leave out --given-words."
    )
    raise SpanloomError(f"{place(doc, index)} has {fault}. {remedy}")


def _touching(stretches: Sequence[Stretch], window: Window) -> Sequence[Stretch]:
    first = bisect_right(stretches, window.start, key=_END)
    return stretches[first : bisect_left(stretches, window.end, key=_START)]
