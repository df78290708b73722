"""Labels as sets of allowed tags: the tags that each unit may take in one head, and a prior for each."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spanloom.text.doc import Span
from spanloom.text.overlaps import Scope
from spanloom.text.tagset import OUTSIDE, TagSet
from spanloom.text.units import Indices


class AlignedSpan(NamedTuple):
    """A span, and the range of a window's units that it touches."""

    span: Span
    first: int
    stop: int
    exact: bool  # whether it lies whole in the window, with no edge inside a unit


@dataclass(frozen=True)
class AllowedTags:
    """One head's targets for all units. Each distinct set of tags is stored once."""

    tagset: TagSet
    choices: NDArray[np.int32]  # (units,): a row of the next two tables. Row t < tags is tag t alone.
    tag_sets: NDArray[np.bool_]  # (sets, tags)
    priors: NDArray[np.float32] | None  # (sets, tags): log odds

    def tags(self, index: Indices | slice = slice(None)) -> Indices:
        """Each unit's one tag, and O where its labels allow several."""
        return np.where(self.choices[index] < len(self.tagset), self.choices[index], OUTSIDE).astype(np.int64)


class AllowedTagsBuilder:
    """Works out each unit's set of allowed tags, and numbers the distinct sets.

    Priors make some allowed paths count for less, in three cases.

    Matching finds an entity with its label's `coverage`. So in a matched record, a span where nothing matched
    has the prior 1 − `coverage`. Without that, calling everything an entity would fit such records perfectly.
    Only for `complete_labels` is a matched record taken to have every span.

    A candidate's prior is its score, which `with_candidate_priors` has set.

    A detector cannot tell its types apart. Where a record covers only some of them, a new span's prior is the
    share of the types that are not covered.
    """

    def __init__(
        self, scope: Scope, coverage: Mapping[str, float], complete_labels: Sequence[str] = ()
    ) -> None:
        self.scope, self.tagset, self.coverage = scope, scope.tagset, coverage
        self.complete_labels = complete_labels
        self.sets: list[Mapping[int, float]] = [{tag: 0.0} for tag in range(len(self.tagset))]
        self.set_ids = {frozenset(tags.items()): number for number, tags in enumerate(self.sets)}
        self.background, self.with_tag = cache(self._background), cache(self._with_tag)
        self.buffer: list[int] = []
        self.parts: list[NDArray[np.int32]] = []

    def add(
        self,
        size: int,
        covers: Sequence[str] | None,
        spans: Sequence[AlignedSpan],
        candidates: Sequence[AlignedSpan],
    ) -> None:
        """Add a window of `size` units. `spans` are this head's only, while `candidates` are any head's."""
        allowed, numbers = [self.background(covers)] * size, self.scope.numbers
        for unit, tag, prior in self._candidate_tags(candidates):
            allowed[unit] = self.with_tag(allowed[unit], tag, prior)
        for span, first, stop, exact in spans:
            label = numbers[span.label]
            if not exact:  # the units cannot give this span, so allow O or any tag of its label
                unsure = dict.fromkeys([OUTSIDE, *self.tagset.roles[label].tolist()], 0.0)
                allowed[first:stop] = [self._set_id(unsure)] * (stop - first)
                continue
            allowed[first:stop] = self.tagset.tags(label, stop - first)
            if self.tagset.scheme == "bio" and stop < size and len(following := self.sets[allowed[stop]]) > 1:
                inner = self.tagset.roles[label, 1]  # in BIO, only the next tag ends a span
                allowed[stop] = self._set_id({tag: prior for tag, prior in following.items() if tag != inner})
        self.buffer += allowed
        if len(self.buffer) > 100_000:
            self.parts.append(np.array(self.buffer, np.int32))
            self.buffer = []

    def finish(self) -> AllowedTags:
        table = np.full((len(self.sets), len(self.tagset)), np.nan, np.float32)
        for row, tags in zip(table, self.sets, strict=True):
            row[list(tags)] = list(tags.values())
        choices = np.concatenate([*self.parts, np.array(self.buffer, np.int32)])
        priors = np.nan_to_num(table)
        return AllowedTags(self.tagset, choices, ~np.isnan(table), priors if priors.any() else None)

    def _candidate_tags(self, spans: Sequence[AlignedSpan]) -> Iterator[tuple[int, int, float]]:
        for span, first, stop, _ in spans:
            if (label := self.scope.numbers.get(span.label)) is not None:
                for unit, tag in enumerate(self.tagset.tags(label, stop - first), first):
                    yield unit, tag, span.score or 0.0

    def _background(self, covers: Sequence[str] | None) -> int:
        """The set for text outside the spans: O, or any label that the record does not cover."""
        known = self.scope.labels if covers is None else covers or self.complete_labels
        shares: dict[int, float] = defaultdict(float)  # of each label's spans, that may lie there
        types = len(self.scope.labels) if self.scope.domain else 1
        for label, number in self.scope.numbers.items():
            if label not in known:
                shares[number] += (1 if covers else 1 - self.coverage.get(label, 0)) / types
        tags = {tag: math.log(share) for n, share in shares.items() for tag in self.tagset.roles[n].tolist()}
        return self._set_id({OUTSIDE: 0.0} | tags)

    def _with_tag(self, set_id: int, tag: int, prior: float) -> int:
        return self._set_id({**self.sets[set_id], tag: prior})

    def _set_id(self, tags: Mapping[int, float]) -> int:
        if (set_id := self.set_ids.setdefault(frozenset(tags.items()), len(self.sets))) == len(self.sets):
            self.sets.append(tags)
        return set_id
