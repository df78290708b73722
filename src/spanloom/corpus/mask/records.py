"""A record's strings, wherever they lie in it, and the record with some of their stretches replaced."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from datetime import date, time, timedelta
from decimal import Decimal
from itertools import pairwise
from typing import Any

from spanloom.corpus.mask.finder import Find
from spanloom.formats.sheets.cells import plain_value
from spanloom.text.doc import OURS, Doc, Span, Word

StandIn = Callable[[Find], str]

_LONG_NUMBER = 10**7  # a smaller one in a cell is far more often an amount than a telephone number


def columns(holder: Doc | Span) -> dict[Any, Any]:
    """Its `meta`, without our own notes, whose offsets would no longer hold."""
    return {key: plain_value(value) for key, value in holder.meta.items() if key != OURS}


def all_columns(doc: Doc) -> list[dict[Any, Any]]:
    """Its own, and those of each of its spans."""
    return [columns(doc), *map(columns, (*doc.spans, *doc.candidates))]


def keys_and_classes(doc: Doc) -> Iterator[str]:
    def keys(value: Any) -> Iterator[str]:
        if isinstance(value, Mapping):
            yield from strings(list(value))
        for item in (
            value.values() if isinstance(value, Mapping) else value if isinstance(value, list) else ()
        ):
            yield from keys(item)

    yield from keys([doc.classes, *all_columns(doc)])
    yield from strings(doc.classes)


def with_dates_as_text(doc: Doc) -> Doc:
    """So that a cell's date can be hidden as any other."""
    meta = copy(doc.meta) if isinstance(doc.meta, dict) else dict(doc.meta)  # Parquet's knows its columns
    meta.update({key: str(value) for key, value in meta.items() if isinstance(value, date)})
    return replace(doc, meta=meta)


def strings(value: Any) -> Iterator[str]:
    """Those in a value, at any depth, and its long numbers as strings. Keys are left out."""
    if isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from strings(item)
    elif text := _as_text(value):
        yield text


def is_readable(value: Any) -> bool:
    """Whether `strings` sees all the text that there can be in it. Bytes, for one, may hold anything."""
    if isinstance(value, Mapping | list):
        return all(map(is_readable, value.values() if isinstance(value, Mapping) else value))
    return isinstance(value, str | int | float | Decimal | date | time | timedelta | None)


def mapped(value: Any, change: Callable[[str], str]) -> Any:
    """The value with `change` applied to its `strings`, and to its keys."""
    if isinstance(value, Mapping):
        changed: dict[Any, Any] = {}
        for key, item in value.items():
            changed[free_key(key, change, changed)] = mapped(item, change)
        return changed
    if isinstance(value, list):
        return [mapped(item, change) for item in value]
    text = _as_text(value)
    return new if text and (new := change(text)) != text else value


def free_key(key: Any, change: Callable[[str], str], taken: Container[Any]) -> Any:
    """Stars can make two keys alike."""
    key = mapped(key, change)
    while key in taken:
        key = f"{key}*"
    return key


def _as_text(value: Any) -> str | None:
    if isinstance(value, int) or (isinstance(value, float | Decimal) and float(value).is_integer()):
        return str(int(value)) if abs(int(value)) >= _LONG_NUMBER else None
    return value if isinstance(value, str) else None


def replaced(text: str, finds: Iterable[Find], stand_in: StandIn) -> str:
    """The finds are in order, and do not overlap."""
    pieces, copied = list[str](), 0
    for find in finds:
        pieces += text[copied : find.start], stand_in(find)
        copied = find.end
    return "".join(pieces) + text[copied:]


def cut_at_spans(finds: Iterable[Find], doc: Doc) -> Iterator[Find]:
    """No stand-in may cross the edge of a labelled span, which could then not be kept."""
    edges = sorted({edge for span in (*doc.spans, *doc.candidates) for edge in (span.start, span.end)})
    for find in finds:
        if cuts := edges[bisect_right(edges, find.start) : bisect_left(edges, find.end)]:
            for start, end in pairwise([find.start, *cuts, find.end]):
                yield Find(start, end, find.label, doc.text[start:end], find.score)
        else:
            yield find


def rewritten(doc: Doc, finds: Sequence[Find], stand_in: StandIn, change: Callable[[str], str]) -> Doc:
    """The record with its finds replaced, and its spans and words moved. `change` is for its spans' meta."""
    text, ends, shifts = replaced(doc.text, finds, stand_in), [find.end for find in finds], [0]
    for find in finds:
        shifts.append(shifts[-1] + len(stand_in(find)) - (find.end - find.start))

    def moved(offset: int) -> int:
        """An offset inside a find goes to the end of its stand-in."""
        number = bisect_right(ends, offset)
        if number < len(finds) and finds[number].start < offset:
            return ends[number] + shifts[number + 1]
        return offset + shifts[number]

    def moved_span(span: Span) -> Span:
        """A hidden span loses its meta, which may say as much as its text: a value, or an id."""
        start, end = moved(span.start), moved(span.end)
        meta = mapped(columns(span), change) if text[start:end] == span.text else {}
        return Span(start, end, span.label, score=span.score, meta=meta)

    def moved_word(word: Word) -> Word:
        """And a hidden word its features, such as a lemma or a spelling."""
        start, end = moved(word.start), moved(word.end)
        same = text[start:end] == doc.text[word.start : word.end]
        return Word(start, end, word.features if same else ("_",) * len(word.features))

    spans, candidates = (list(map(moved_span, each)) for each in (doc.spans, doc.candidates))
    words = [word for word in map(moved_word, doc.words) if word.start < word.end]
    return replace(doc, text=text, spans=spans, candidates=candidates, words=words)
