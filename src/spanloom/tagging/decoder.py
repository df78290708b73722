"""From a group of passages to their scored spans: features, scorer, chain, and any mention classifier."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spanloom.chain import Scores
from spanloom.chain.logspace import Floats
from spanloom.rules.matching import Blocked
from spanloom.tagging.features.featurizer import Featurizer, Ids, batches_by_length, padded_index
from spanloom.tagging.heads import Head
from spanloom.tagging.mention_classifier import MentionClassifier
from spanloom.tagging.numbers import constrain_to_numbers, inside_numbers
from spanloom.tagging.passages import Passage
from spanloom.tagging.restrictions import FREE, constrain_to_tags, constrain_to_words, forced_tags, word_roles
from spanloom.tagging.scorers.protocols import Output, Scorer, Scorers
from spanloom.text.characters import as_text
from spanloom.text.overlaps import Overlap
from spanloom.text.units import Indices, Units
from spanloom.text.windows import Windowing

BATCH_UNITS = 2048  # small enough for a batch's activations to stay in the processor's cache
GPU_BATCH_UNITS = 8192  # large enough that launching the kernels takes less time than running them

DecodedSpan = tuple[int, int, int, str, float]  # head, start, end, label, probability


@dataclass(slots=True)
class Decoded:
    spans: list[DecodedSpan]  # other than the forced ones
    classes: list[Scores]  # each class's log probabilities; none for a passage with no units


@dataclass(frozen=True)
class _Batch:
    passages: Indices  # (rows,)
    lengths: Indices  # (rows,)
    index: Indices  # (rows, units) into the group's units
    output: Output[Scores]

    @property
    def real(self) -> NDArray[np.bool_]:
        """(rows, units): where there is a unit, and not padding."""
        return np.arange(self.index.shape[1]) < self.lengths[:, None]


class _Spans(NamedTuple):
    """The spans of one batch."""

    places: Indices  # (spans, 3): row, first unit and stop
    heads: Indices  # (spans,)
    labels: Indices  # (spans,)
    probabilities: Floats  # (spans,)


@dataclass(frozen=True)
class Decoder:
    """Everything that tagging needs. It holds no changing state, so threads can share it."""

    windowing: Windowing
    featurizer: Featurizer
    scorer: Scorer
    heads: Sequence[Head]
    classes: Mapping[str, Sequence[str]] = field(default_factory=dict)
    overlaps: Container[Overlap] | None = None  # the kinds allowed between heads; `None` for all
    mention_classifier: MentionClassifier | None = None
    batch_units: int = BATCH_UNITS
    whole_numbers: frozenset[str] = frozenset()  # the labels that never start or end inside a number
    on_gpu: bool = False

    @property
    def scorers(self) -> Scorers:
        mentions = self.mention_classifier.scorer if self.mention_classifier else None
        return Scorers(self.scorer, mentions, self.on_gpu)

    @property
    def slow(self) -> bool:
        """Whether it runs a transformer on a CPU, and so should be given little text at a time."""
        return self.featurizer.slow and not self.on_gpu

    def __call__(
        self, passages: Sequence[Passage], given_words: bool = False, blocked: Blocked | None = None
    ) -> list[Decoded]:
        units, ids = self.featurizer(passages)
        return self._decode(passages, units, self._batches(units, ids), given_words, blocked)

    def typed(self, passages: Sequence[Passage]) -> list[Decoded]:
        """Classify the passages' given `mentions`. One that touches no unit gets no label."""
        assert self.mention_classifier
        units, ids = self.featurizer(passages)
        given = [
            (n, span.start - passage.start, span.end - passage.start)
            for n, passage in enumerate(passages)
            for span in passage.mentions
        ]
        stretches = np.array(given, np.int64).reshape(-1, 3)
        edges = np.stack(units.touched(stretches), axis=1) - units.bounds[stretches[:, :1]]
        decoded = [Decoded([], []) for _ in passages]
        for batch in self._batches(units, ids):
            rows = np.full(len(passages), -1)
            rows[batch.passages] = np.arange(len(batch.passages))
            if len(in_batch := np.flatnonzero((rows[stretches[:, 0]] >= 0) & (edges[:, 0] < edges[:, 1]))):
                places = np.column_stack([rows[stretches[in_batch, 0]], edges[in_batch]])
                certain = np.ones((len(in_batch), len(self.mention_classifier.domains)))
                mentions, _, labels, probabilities = self.mention_classifier(
                    batch.output, batch.lengths, places, certain
                )
                for mention, label, probability in zip(mentions, labels, probabilities.tolist(), strict=True):
                    passage, start, end = given[in_batch[mention]]
                    decoded[passage].spans.append(
                        (0, start, end, self.mention_classifier.labels[label], round(probability, 6))
                    )
            _add_classes(decoded, batch)
        return decoded

    def illegal(self, passages: Sequence[Passage]) -> NDArray[np.bool_]:
        """(passages,): whether taking each unit's best tag, with no chain, would break the scheme."""
        illegal = np.zeros(len(passages), np.bool_)
        for batch in self._batches(*self.featurizer(passages)):
            for head, scores in zip(self.heads, batch.output.emissions, strict=True):
                illegal[batch.passages] |= ~head.tagset.are_legal(scores.argmax(axis=2), batch.lengths)
        return illegal

    def scores(self, passages: Sequence[Passage]) -> list[Scores]:
        """Each head's emissions (units, tags), with the passages' units concatenated."""
        by_head = self.per_unit(passages, lambda _, scores, __: scores)
        return [
            scores.reshape(-1, len(head.tagset)) for head, scores in zip(self.heads, by_head, strict=True)
        ]

    def per_unit(
        self, passages: Sequence[Passage], function: Callable[[Head, Scores, Indices], Scores]
    ) -> list[Scores]:
        """Apply `function(head, emissions, lengths)` to each batch, which gives (rows, units, ...).

        Returns each head's results as (units, ...), in the order of the passages.
        """
        places, parts = [np.empty(0, np.int64)], []
        for batch in self._batches(*self.featurizer(passages)):
            real = batch.real
            places.append(batch.index[real])
            parts.append(
                [
                    function(*each, batch.lengths)[real]
                    for each in zip(self.heads, batch.output.emissions, strict=True)
                ]
            )
        order = np.argsort(np.concatenate(places))
        by_head = [np.concatenate(head)[order] for head in zip(*parts, strict=True)]
        return by_head or [np.empty(0, np.float32)] * len(self.heads)

    @cached_property
    def _labels(self) -> NDArray[np.object_]:
        """The mention classifier's labels, or else the heads' labels end to end."""
        detected = [label for head in self.heads for label in head.tagset.labels]
        return np.array(self.mention_classifier.labels if self.mention_classifier else detected, object)

    @cached_property
    def _whole_number_masks(self) -> list[NDArray[np.bool_]]:
        """For each head, which labels never cut a number. A detector counts if all of its types do."""
        return [
            np.array([self.whole_numbers.issuperset(scope.labels)])
            if scope.domain
            else np.array([label in self.whole_numbers for label in scope.labels])
            for scope in (head.scope for head in self.heads)
        ]

    def _batches(self, units: Units, ids: Ids) -> Iterator[_Batch]:
        all_lengths = units.lengths
        for rows in batches_by_length(all_lengths, GPU_BATCH_UNITS if self.on_gpu else self.batch_units):
            lengths = all_lengths[rows]
            index = padded_index(units.bounds[rows], lengths)
            output = self.scorer({name: values.take(index, axis=0) for name, values in ids.items()}, lengths)
            yield _Batch(rows, lengths, index, output)

    def _decode(
        self,
        passages: Sequence[Passage],
        units: Units,
        batches: Iterable[_Batch],
        given_words: bool,
        blocked: Blocked | None,
    ) -> list[Decoded]:
        roles = word_roles(units, passages) if given_words else None
        any_forced = any(passage.forced for passage in passages)
        forced = forced_tags([head.scope for head in self.heads], units, passages) if any_forced else None
        in_number = _in_number(units) if self.whole_numbers and not given_words else None
        decoded = [Decoded([], []) for _ in passages]
        for batch in batches:
            is_blocked = partial(_is_blocked, blocked, passages, units, batch) if blocked else None
            spans = self._detect(batch, roles, forced, in_number, is_blocked)
            if self.mention_classifier and len(spans.places):
                spans = self._typed(self.mention_classifier, batch, spans, in_number, is_blocked)
            row, first, stop = spans.places.T
            edges = units.starts[batch.index[row, first]], units.ends[batch.index[row, stop - 1]]
            columns = (
                batch.passages[row],
                spans.heads,
                *edges,
                self._labels[spans.labels],
                spans.probabilities.round(6),
            )
            owners, *fields = (column.tolist() for column in columns)
            for passage, span in zip(owners, zip(*fields, strict=True), strict=True):
                decoded[passage].spans.append(span)
            _add_classes(decoded, batch)
        return decoded

    def _detect(
        self,
        batch: _Batch,
        roles: Indices | None,
        forced: Indices | None,
        in_number: NDArray[np.bool_] | None,
        is_blocked: partial[bool] | None,
    ) -> _Spans:
        """Decode each head under any given words, forced spans, whole numbers and block lists."""
        parts, label_offset = [], 0
        for number, (head, scores) in enumerate(zip(self.heads, batch.output.emissions, strict=True)):
            if roles is not None:
                scores = constrain_to_words(scores, head.tagset, roles[batch.index])
            if forced is not None:
                scores = constrain_to_tags(scores, head.tagset, forced[number, batch.index])
            if in_number is not None and (whole := self._whole_number_masks[number]).any():
                no_start, no_end = in_number[batch.index], in_number[batch.index + 1]
                if forced is not None:  # a user's rule has the last word
                    free = forced[number, batch.index] == FREE
                    no_start, no_end = no_start & free, no_end & free
                head, scores = head.as_bioes(scores)
                scores = constrain_to_numbers(scores, head.tagset, whole, no_start, no_end)
            spans, probabilities = head(scores, batch.lengths)
            if is_blocked and not head.scope.domain:
                banned = partial(is_blocked, head.tagset.labels)
                spans, probabilities = _redecode_blocked(head, scores, batch, spans, probabilities, banned)
            if forced is not None:
                free = forced[number, batch.index[spans[:, 0], spans[:, 1]]] == FREE
                spans, probabilities = spans[free], probabilities[free]
            parts.append(
                (spans[:, :3], np.full(len(spans), number), spans[:, 3] + label_offset, probabilities)
            )
            label_offset += len(head.tagset.labels)
        return _Spans._make(map(np.concatenate, zip(*parts, strict=True)) if len(parts) > 1 else parts[0])

    def _typed(
        self,
        classifier: MentionClassifier,
        batch: _Batch,
        spans: _Spans,
        in_number: NDArray[np.bool_] | None,
        is_blocked: partial[bool] | None,
    ) -> _Spans:
        """Classify the detected mentions. One that several detectors found is classified once."""
        domains = np.array([list(classifier.domains).index(head.tagset.labels[0]) for head in self.heads])
        places, numbers = np.unique(spans.places, axis=0, return_inverse=True)
        cells = numbers.ravel(), domains[spans.heads]
        detected = np.zeros((len(places), len(classifier.domains)))
        np.maximum.at(detected, cells, spans.probabilities)
        heads = np.empty(detected.shape, np.int64)  # the domain's own detector, or else any that found it
        heads[cells[0]] = spans.heads[:, None]
        heads[cells] = spans.heads
        mention, domain, label, probabilities = classifier(batch.output, batch.lengths, places, detected)
        typed = _Spans(places[mention], heads[mention, domain], label, classifier.calibration(probabilities))
        if in_number is not None:  # a detector may cut numbers for the sake of only some of its types
            row, first, stop = typed.places.T
            cuts = in_number[batch.index[row, first]] | in_number[batch.index[row, stop - 1] + 1]
            whole = np.array([label in self.whole_numbers for label in self._labels[typed.labels]], np.bool_)
            typed = _Spans._make(column[~(cuts & whole)] for column in typed)
        if is_blocked:
            kept = [
                not is_blocked(classifier.labels, *span)
                for span in np.column_stack([typed.places, typed.labels])
            ]
            return _Spans._make(column[kept] for column in typed)
        return typed


def _in_number(units: Units) -> NDArray[np.bool_] | None:
    """(units + 1,): whether a unit goes on with a number that starts before it; `None` if none does."""
    in_number = inside_numbers(as_text(units.letters))[units.first]
    return np.append(in_number, False) if in_number.any() else None


def _add_classes(decoded: Sequence[Decoded], batch: _Batch) -> None:
    for scores in batch.output.class_scores:
        for passage, values in zip(batch.passages.tolist(), scores, strict=True):
            decoded[passage].classes.append(values)


def _is_blocked(
    blocked: Blocked,
    passages: Sequence[Passage],
    units: Units,
    batch: _Batch,
    labels: Sequence[str],
    *span: int,
) -> bool:
    row, first, stop, label = span
    start, end = units.starts[batch.index[row, first]], units.ends[batch.index[row, stop - 1]]
    return passages[batch.passages[row]].text[start:end].strip() in blocked.get(labels[label], ())


def _redecode_blocked(
    head: Head,
    scores: Scores,
    batch: _Batch,
    spans: Indices,
    probabilities: Floats,
    is_blocked: partial[bool],
) -> tuple[Indices, Floats]:
    """Decode again the few rows whose best path has a blocked span."""
    rows = sorted({span[0] for span in spans.tolist() if is_blocked(*span)})
    kept = ~np.isin(spans[:, 0], rows)
    parts = [(spans[kept], probabilities[kept])]
    for row in rows:
        parts.append(head.avoiding(scores[row, : batch.lengths[row]], partial(is_blocked, row)))
        parts[-1][0][:, 0] = row
    return np.concatenate([part[0] for part in parts]), np.concatenate([part[1] for part in parts])
