"""Records as arrays: each unit's feature ids, and the set of tags that its labels allow."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from spanloom.tagging.features import Featurizer, Ids, padded
from spanloom.text.doc import Doc, Span
from spanloom.text.tagset import OUTSIDE, TagSet
from spanloom.text.units import Indices, UnitKind, cut_units
from spanloom.text.windows import Window, Windowing
from spanloom.training.vocabulary import chunks

Tags = frozenset[int]


@dataclass(frozen=True)
class Batch:
    ids: Ids  # each (rows, units, ...)
    lengths: Indices  # (rows,)
    allowed: NDArray[np.bool_]  # (rows, units, tags)
    weights: NDArray[np.float64]  # (rows,)


@dataclass(frozen=True)
class Examples:
    """One example for each window, their units end to end."""

    ids: Ids  # each (units, ...)
    choices: NDArray[np.int32]  # (units,) rows of `tag_sets`
    tag_sets: NDArray[np.bool_]  # (sets, tags)
    firsts: Indices  # (examples,)
    lengths: Indices  # (examples,)
    weights: NDArray[np.float64]  # (examples,)
    misaligned: Sequence[tuple[Doc, Span]]  # the spans that start or end inside a unit

    def __len__(self) -> int:
        return len(self.lengths)

    def batch(self, rows: Indices) -> Batch:
        index = padded(self.firsts[rows], self.lengths[rows])
        ids = {name: values[index] for name, values in self.ids.items()}
        return Batch(ids, self.lengths[rows], self.tag_sets[self.choices[index]], self.weights[rows])


@dataclass(frozen=True)
class Encoding:
    """How records become examples."""

    units: UnitKind
    windowing: Windowing
    featurizer: Featurizer
    tagset: TagSet

    def __call__(self, docs: Iterable[Doc]) -> Examples:
        allow = _Allowances(self.tagset)
        ids: list[Ids] = []
        choices, lengths, weights = [], [], []
        for chunk in chunks((doc, window) for doc in docs for window in self.windowing(doc.text)):
            units = cut_units([doc.text[window.start : window.end] for doc, window in chunk], self.units)
            chosen: list[int] = []
            for (doc, window), first, stop in zip(chunk, units.bounds, units.bounds[1:], strict=False):
                if first < stop:
                    starts, ends = (edge[first:stop] + window.start for edge in (units.starts, units.ends))
                    chosen += allow(doc, window, starts.tolist(), ends.tolist(), self.windowing.size)
                    lengths.append(stop - first)
                    weights.append(doc.weight)
            ids.append(self.featurizer(units))
            choices.append(np.array(chosen, np.int32))
        return Examples(
            {name: np.concatenate([part.pop(name) for part in ids]) for name in self.featurizer.vocabularies},
            np.concatenate(choices),
            allow.table(),
            np.cumsum([0, *lengths[:-1]]),
            np.array(lengths, np.int64),
            np.array(weights, np.float64),
            allow.misaligned,
        )


class _Allowances:
    """Works out which tags each unit may take, and numbers the distinct sets of them."""

    def __init__(self, tagset: TagSet) -> None:
        self.tagset = tagset
        self.labels = {label: number for number, label in enumerate(tagset.labels)}
        self.numbers = {frozenset([tag]): tag for tag in range(len(tagset))}
        self.misaligned: list[tuple[Doc, Span]] = []
        self.unspanned = cache(self._unspanned)

    def __call__(self, doc: Doc, window: Window, starts: list[int], ends: list[int], size: int) -> list[int]:
        def reach(spans: Sequence[Span]) -> Iterator[tuple[Span, int, int, bool]]:
            """The spans in the window, the units they touch, and whether they fit those exactly."""
            near = bisect_left(spans, window.start - size, key=attrgetter("start"))
            for span in spans[near : bisect_left(spans, window.end, key=attrgetter("start"))]:
                first, stop = bisect_right(ends, span.start), bisect_left(starts, span.end)
                if first < stop and span.label in self.labels:
                    whole = window.start <= span.start and span.end <= window.end
                    yield (
                        span,
                        first,
                        stop,
                        whole and span.start <= starts[first] and ends[stop - 1] <= span.end,
                    )

        allowed = [self.unspanned(doc.covers)] * len(starts)
        for span, first, stop, _ in reach(doc.candidates):
            for unit, tag in enumerate(self.tagset.tags(self.labels[span.label], stop - first), first):
                allowed[unit] |= {tag}
        for span, first, stop, exact in reach(doc.spans):
            label = self.labels[span.label]
            if exact:
                allowed[first:stop] = (frozenset([tag]) for tag in self.tagset.tags(label, stop - first))
                if stop < len(allowed) and len(allowed[stop]) > 1:  # in BIO, only the next tag ends a span
                    allowed[stop] -= {self.tagset.roles[label, 1]}
                continue
            # Its true tags cannot be had here, so these units teach only what they are not.
            allowed[first:stop] = [frozenset([OUTSIDE, *self.tagset.roles[label].tolist()])] * (stop - first)
            if window.own_start <= span.start < window.own_end:
                self.misaligned.append((doc, span))
        return [self.numbers.setdefault(tags, len(self.numbers)) for tags in allowed]

    def table(self) -> NDArray[np.bool_]:
        table = np.zeros((len(self.numbers), len(self.tagset)), np.bool_)
        for tags, number in self.numbers.items():
            table[number, list(tags)] = True
        return table

    def _unspanned(self, covers: Sequence[str] | None) -> Tags:
        """Text outside the spans is O, or any label that the record does not cover."""
        unknown = [n for label, n in self.labels.items() if covers is not None and label not in covers]
        return frozenset([OUTSIDE, *self.tagset.roles[unknown].ravel().tolist()])
