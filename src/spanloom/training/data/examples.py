"""Records as arrays: each unit's feature ids, the tags that each head may give it, and the mentions."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spanloom.chain import Scores
from spanloom.tagging.features.featurizer import Featurizer, Ids, padded_index
from spanloom.tagging.features.keys import Keys
from spanloom.tagging.passages import Passage, required_words, starting
from spanloom.text.chunks import chunks
from spanloom.text.doc import Doc, Span
from spanloom.text.overlaps import Layout, assign_to_heads
from spanloom.text.units import Indices
from spanloom.text.windows import Window, Windowing
from spanloom.training.data.allowed_tags import AlignedSpan, AllowedTags, AllowedTagsBuilder
from spanloom.training.data.mentions import MentionTargets, MentionTargetsBuilder

UNLABELLED = -1  # stands for the value of a whole-text class that a record does not give


class HeadBatch(NamedTuple):
    allowed: NDArray[np.bool_]  # (rows, units, tags)
    priors: Scores | None  # (rows, units, tags)
    labels: Indices  # (rows, units): the number of the label that a unit is known to have, or -1


@dataclass(frozen=True)
class Batch:
    ids: Ids  # each (rows, units, ...)
    lengths: Indices  # (rows,)
    weights: NDArray[np.float64]  # (rows,)
    heads: Sequence[HeadBatch]
    classes: Indices  # (rows, classes)
    mentions: MentionTargets | None
    teacher_scores: Sequence[Scores] = ()  # soft labels: each head's emissions (rows, units, tags)


@dataclass(frozen=True)
class Examples:
    """One example for each window. The units of all examples are concatenated."""

    ids: Ids  # each (units, ...)
    heads: Sequence[AllowedTags]
    firsts: Indices  # (examples,): the index of each one's first unit
    lengths: Indices  # (examples,)
    weights: NDArray[np.float64]  # (examples,)
    classes: Indices  # (examples, classes)
    mentions: MentionTargets | None  # for a mention classifier
    misaligned: Sequence[tuple[Doc, Span]]  # the spans that start or end inside a unit
    teacher_scores: Sequence[Scores] = ()  # each (units, tags)

    def __len__(self) -> int:
        return len(self.lengths)

    def batch(self, rows: Indices) -> Batch:
        index, heads = padded_index(self.firsts[rows], self.lengths[rows]), []
        for head in self.heads:
            choices, labels = head.choices[index], head.tagset.label_of[head.tags(index)]
            priors = None if head.priors is None else head.priors[choices]
            heads.append(HeadBatch(head.tag_sets[choices], priors, labels))
        ids = {name: values[index] for name, values in self.ids.items()}
        mentions = self.mentions and self.mentions.of(rows)
        lengths, weights, classes = self.lengths[rows], self.weights[rows], self.classes[rows]
        teacher_scores = [scores[index] for scores in self.teacher_scores]
        return Batch(ids, lengths, weights, heads, classes, mentions, teacher_scores)


class _RecordWindow(NamedTuple):
    doc: Doc
    head_spans: Sequence[Sequence[Span]]  # the record's spans, by head
    window: Window
    passage: Passage


@dataclass(frozen=True)
class ExampleBuilder:
    """Turns records into examples."""

    windowing: Windowing
    featurizer: Featurizer
    layout: Layout
    classes: Mapping[str, Sequence[str]] = field(default_factory=dict)  # the values of each whole-text class
    coverage: Mapping[str, float] = field(default_factory=dict)  # see `AllowedTagsBuilder`, as for the next
    complete_labels: Sequence[str] = ()

    def __call__(self, docs: Iterable[Doc]) -> Examples:
        heads = [
            AllowedTagsBuilder(scope, self.coverage, self.complete_labels) for scope in self.layout.scopes
        ]
        mentions = MentionTargetsBuilder(self.layout.domains) if self.layout.domains else None
        class_ids = {
            name: {value: n for n, value in enumerate(values)} for name, values in self.classes.items()
        }
        ids: list[dict[str, NDArray[np.int32]]] = []
        lengths, weights, classes, misaligned = [], [], [], []
        for (doc, head_spans, window, _), starts, ends in self._with_units(docs, ids):
            candidates = self._aligned(doc.candidates, window, starts, ends)
            for head, spans in zip(heads, head_spans, strict=True):
                aligned = self._aligned(spans, window, starts, ends)
                head.add(len(starts), doc.covers, aligned, candidates)
                misaligned += [
                    (doc, span)
                    for span, _, _, exact in aligned
                    if not exact and window.own_start <= span.start < window.own_end
                ]
            if mentions:
                mentions.add(doc.covers, self._aligned(doc.spans, window, starts, ends))
            lengths.append(len(starts))
            weights.append(doc.weight)
            classes += [class_ids[name].get(doc.classes.get(name, ""), UNLABELLED) for name in class_ids]
        return Examples(
            {name: np.concatenate([part.pop(name) for part in ids]) for name in list(ids[0] if ids else ())},
            [head.finish() for head in heads],
            np.cumsum([0, *lengths[:-1]]),
            np.array(lengths, np.int64),
            np.array(weights, np.float64),
            np.array(classes, np.int64).reshape(len(lengths), len(class_ids)),
            mentions.finish() if mentions else None,
            misaligned,
        )

    def unlabelled(self, texts: Iterable[str]) -> Examples:
        return self(Doc(text) for text in texts)

    def passages(self, docs: Iterable[Doc]) -> Iterator[Passage]:
        return (item.passage for item in self._windows(docs))

    def with_vocabularies(self, vocabularies: Mapping[str, Keys]) -> "ExampleBuilder":
        return replace(self, featurizer=replace(self.featurizer, vocabularies=vocabularies))

    def _windows(self, docs: Iterable[Doc]) -> Iterator[_RecordWindow]:
        for index, doc in enumerate(docs):
            words = required_words(doc, index, self.featurizer.columns) if self.featurizer.columns else ()
            head_spans, _ = assign_to_heads(doc.spans, self.layout.scopes)
            for window in self.windowing(doc.text):
                yield _RecordWindow(doc, head_spans, window, Passage.of(doc.text, window, words))

    def _with_units(
        self, docs: Iterable[Doc], ids: list[dict[str, NDArray[np.int32]]]
    ) -> Iterator[tuple[_RecordWindow, list[int], list[int]]]:
        """Each window that has units, with their offsets in the record. Their ids are appended to `ids`."""
        for chunk in chunks(self._windows(docs)):
            units, chunk_ids = self.featurizer([item.passage for item in chunk])
            ids.append(dict(chunk_ids))
            for item, first, stop in zip(chunk, units.bounds, units.bounds[1:], strict=False):
                if first < stop:
                    starts, ends = (
                        edge[first:stop] + item.window.start for edge in (units.starts, units.ends)
                    )
                    yield item, starts.tolist(), ends.tolist()

    def _aligned(
        self, spans: Sequence[Span], window: Window, starts: list[int], ends: list[int]
    ) -> list[AlignedSpan]:
        """The spans that touch a window, each with its range of units."""
        aligned = []
        for span in spans and starting(spans, window.start - self.windowing.size, window.end):
            first, stop = bisect_right(ends, span.start), bisect_left(starts, span.end)
            if first < stop:
                whole = window.start <= span.start and span.end <= window.end
                exact = whole and span.start <= starts[first] and ends[stop - 1] <= span.end
                aligned.append(AlignedSpan(span, first, stop, exact))
        return aligned
