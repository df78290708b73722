"""Tagging any number of texts of any length, in order, with a bounded amount in flight."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import TypeVar

import numpy as np

from spanloom.tagging.decoder import Decoder, Found
from spanloom.tagging.given_words import Edges, word_edges
from spanloom.text.characters import trim
from spanloom.text.doc import Doc, Span
from spanloom.text.windows import Window

GROUP_CHARACTERS = 16_384  # one thread's job at a time: enough to sort into batches of like length
_RECORD_COST = 4  # in characters, so that a stream of empty texts fills groups too

Job = TypeVar("Job")
Result = TypeVar("Result")


@dataclass
class _Pending:
    """A record whose spans are still being gathered."""

    given: str | Doc
    text: str
    words: Edges | None
    spans: list[Span] = field(default_factory=list)
    reached: dict[int, int] = field(default_factory=dict)  # by head: where its last span ended

    def words_in(self, window: Window) -> Edges:
        assert self.words is not None
        first = np.searchsorted(self.words[:, 1], window.start, side="right")
        return self.words[first : np.searchsorted(self.words[:, 0], window.end)] - window.start

    def add(self, window: Window, heads: list[list[Found]], min_score: float) -> None:
        for head, found in enumerate(heads):
            for start, end, label, score in found:
                start, end = start + window.start, end + window.start
                # Neighbouring windows may disagree about their seam; then the earlier span stands.
                if max(window.own_start, self.reached.get(head, 0)) <= start < window.own_end:
                    self.reached[head] = end
                    start, end = trim(self.text, start, end)
                    if start < end and (score := round(score, 6)) >= min_score:
                        self.spans.append(Span(start, end, label, self.text[start:end], score))

    def finish(self) -> Doc:
        if isinstance(self.given, str):
            return Doc(self.text, self.spans)
        return replace(self.given, spans=self.spans, covers=None, candidates=())


@dataclass
class _Group:
    windows: list[tuple[_Pending, Window]] = field(default_factory=list)
    completes: list[_Pending] = field(default_factory=list)
    size: int = 0


def tag_stream(
    decoder: Decoder,
    records: Iterable[str | Doc],
    threads: int = 1,
    min_score: float = 0.0,
    given_words: bool = False,
) -> Iterator[Doc]:
    def decode(group: _Group) -> tuple[_Group, list[list[list[Found]]]]:
        texts = [record.text[window.start : window.end] for record, window in group.windows]
        words = [record.words_in(window) for record, window in group.windows] if given_words else None
        return group, decoder(texts, words)

    for group, found in _in_order(decode, _groups(decoder, records, given_words), threads):
        for (record, window), heads in zip(group.windows, found, strict=True):
            record.add(window, heads, min_score)
        yield from (record.finish() for record in group.completes)


def _groups(decoder: Decoder, records: Iterable[str | Doc], given_words: bool) -> Iterator[_Group]:
    group = _Group()
    for index, given in enumerate(records):
        if not isinstance(given, str | Doc):
            raise TypeError(f"the item at index {index} is {given!r:.60}, not a string or a Doc")
        words = word_edges(given, index) if given_words else None
        record = _Pending(given, given if isinstance(given, str) else given.text, words)
        for window in decoder.windowing(record.text):
            if group.size >= GROUP_CHARACTERS:
                yield group
                group = _Group()
            group.windows.append((record, window))
            group.size += window.end - window.start
        group.completes.append(record)
        group.size += _RECORD_COST
        if group.size >= GROUP_CHARACTERS:
            yield group
            group = _Group()
    if group.completes:
        yield group


def _in_order(work: Callable[[Job], Result], jobs: Iterator[Job], threads: int) -> Iterator[Result]:
    """`map` on a pool that lives only for this call, so a fork never inherits one."""
    first = list(islice(jobs, 2 if threads > 1 else 0))
    if len(first) < 2:
        yield from map(work, chain(first, jobs))
        return
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[Result]] = deque()
        for job in chain(first, jobs):
            running.append(pool.submit(work, job))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
