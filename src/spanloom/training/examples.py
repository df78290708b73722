"""Records as arrays: each unit's feature ids, and the set of tags that its labels allow."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from spanloom.tagging.features import Keys
from spanloom.tagging.featurizer import Featurizer, Ids, padded
from spanloom.tagging.passages import Passage, required_words
from spanloom.text.doc import Doc, Span
from spanloom.text.tagset import OUTSIDE, TagSet
from spanloom.text.units import Indices
from spanloom.text.windows import Window, Windowing
from spanloom.training.vocabulary import chunks

Tags = frozenset[int]

UNLABELLED = -1  # of a class that a record does not give


@dataclass(frozen=True)
class Batch:
    ids: Ids  # each (rows, units, ...)
    lengths: Indices  # (rows,)
    allowed: NDArray[np.bool_]  # (rows, units, tags)
    weights: NDArray[np.float64]  # (rows,)
    labels: Indices  # (rows, units): the number of the label that a unit is known to have, or -1
    classes: Indices  # (rows, classes)


@dataclass(frozen=True)
class Examples:
    """One example for each window, their units end to end."""

    tagset: TagSet
    ids: Ids  # each (units, ...)
    choices: NDArray[np.int32]  # (units,) rows of `tag_sets`, which begin with each tag alone
    tag_sets: NDArray[np.bool_]  # (sets, tags)
    firsts: Indices  # (examples,)
    lengths: Indices  # (examples,)
    weights: NDArray[np.float64]  # (examples,)
    classes: Indices  # (examples, classes)
    misaligned: Sequence[tuple[Doc, Span]]  # the spans that start or end inside a unit

    def __len__(self) -> int:
        return len(self.lengths)

    def tags(self, index: Indices | slice = slice(None)) -> Indices:
        """Each unit's one tag, and O where its labels allow several."""
        return np.where(self.choices[index] < len(self.tagset), self.choices[index], OUTSIDE).astype(np.int64)

    def batch(self, rows: Indices) -> Batch:
        index = padded(self.firsts[rows], self.lengths[rows])
        ids = {name: values[index] for name, values in self.ids.items()}
        allowed, labels = self.tag_sets[self.choices[index]], self.tagset.label_of[self.tags(index)]
        return Batch(ids, self.lengths[rows], allowed, self.weights[rows], labels, self.classes[rows])


@dataclass(frozen=True)
class Encoding:
    """How records become examples."""

    windowing: Windowing
    featurizer: Featurizer
    tagset: TagSet
    classes: Mapping[str, Sequence[str]] = field(default_factory=dict)  # the values of each

    def __call__(self, docs: Iterable[Doc]) -> Examples:
        allow = _Allowances(self.tagset)
        numbers = {
            name: {value: n for n, value in enumerate(values)} for name, values in self.classes.items()
        }
        ids: list[Ids] = []
        choices, lengths, weights, classes = [], [], [], []
        for chunk in chunks(self._windows(docs)):
            units, chunk_ids = self.featurizer([passage for _, _, passage in chunk])
            chosen: list[int] = []
            for (doc, window, _), first, stop in zip(chunk, units.bounds, units.bounds[1:], strict=False):
                if first < stop:
                    starts, ends = (edge[first:stop] + window.start for edge in (units.starts, units.ends))
                    chosen += allow(doc, window, starts.tolist(), ends.tolist(), self.windowing.size)
                    lengths.append(stop - first)
                    weights.append(doc.weight)
                    classes += [numbers[name].get(doc.classes.get(name, ""), UNLABELLED) for name in numbers]
            ids.append(chunk_ids)
            choices.append(np.array(chosen, np.int32))
        return Examples(
            self.tagset,
            {name: np.concatenate([part.pop(name) for part in ids]) for name in self.featurizer.vocabularies},
            np.concatenate(choices),
            allow.table(),
            np.cumsum([0, *lengths[:-1]]),
            np.array(lengths, np.int64),
            np.array(weights, np.float64),
            np.array(classes, np.int64).reshape(len(lengths), len(numbers)),
            allow.misaligned,
        )

    def passages(self, docs: Iterable[Doc]) -> Iterator[Passage]:
        return (passage for _, _, passage in self._windows(docs))

    def knowing(self, vocabularies: Mapping[str, Keys]) -> "Encoding":
        return replace(self, featurizer=replace(self.featurizer, vocabularies=vocabularies))

    def _windows(self, docs: Iterable[Doc]) -> Iterator[tuple[Doc, Window, Passage]]:
        for index, doc in enumerate(docs):
            words = required_words(doc, index, self.featurizer.columns) if self.featurizer.columns else ()
            yield from (
                (doc, window, Passage.of(doc.text, window, words)) for window in self.windowing(doc.text)
            )


class _Allowances:
    """Works out which tags each unit may take, and numbers the distinct sets of them."""

    def __init__(self, tagset: TagSet) -> None:
        self.tagset = tagset
        self.labels = {label: number for number, label in enumerate(tagset.labels)}
        self.sets = [frozenset([tag]) for tag in range(len(tagset))]
        self.numbers = {tags: number for number, tags in enumerate(self.sets)}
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
                allowed[unit] = self._number(self.sets[allowed[unit]] | {tag})
        for span, first, stop, exact in reach(doc.spans):
            label = self.labels[span.label]
            if exact:
                allowed[first:stop] = self.tagset.tags(label, stop - first)
                if stop < len(allowed) and len(following := self.sets[allowed[stop]]) > 1:
                    # In BIO, only the next tag ends a span.
                    allowed[stop] = self._number(following - {self.tagset.roles[label, 1]})
                continue
            # Its true tags cannot be had here, so these units teach only what they are not.
            unsure = self._number(frozenset([OUTSIDE, *self.tagset.roles[label].tolist()]))
            allowed[first:stop] = [unsure] * (stop - first)
            if window.own_start <= span.start < window.own_end:
                self.misaligned.append((doc, span))
        return allowed

    def table(self) -> NDArray[np.bool_]:
        table = np.zeros((len(self.numbers), len(self.tagset)), np.bool_)
        for tags, number in self.numbers.items():
            table[number, list(tags)] = True
        return table

    def _unspanned(self, covers: Sequence[str] | None) -> int:
        """Text outside the spans is O, or any label that the record does not cover."""
        unknown = [n for label, n in self.labels.items() if covers is not None and label not in covers]
        return self._number(frozenset([OUTSIDE, *self.tagset.roles[unknown].ravel().tolist()]))

    def _number(self, tags: Tags) -> int:
        if self.numbers.setdefault(tags, len(self.sets)) == len(self.sets):
            self.sets.append(tags)
        return self.numbers[tags]
