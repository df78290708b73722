"""From a group of passages to their scored spans: units, features, scorer, chain."""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spanloom.chain import Scores
from spanloom.chain.logspace import Floats
from spanloom.tagging.featurizer import Featurizer, Ids, like_lengths, padded
from spanloom.tagging.heads import Head
from spanloom.tagging.passages import Passage
from spanloom.tagging.restrictions import FREE, forced_tags, held_to_tags, held_to_words, word_roles
from spanloom.tagging.scorers import Scorer
from spanloom.text.units import Indices, Units
from spanloom.text.windows import Windowing

BATCH_UNITS = 2048  # small enough for a batch's activations to stay in the processor's cache

Found = tuple[int, int, str, float]  # start, end, label, probability
Blocked = Mapping[str, Container[str]]  # by label


class Decoded(NamedTuple):
    heads: list[list[Found]]  # each head's spans in order, other than the forced ones
    classes: list[Scores]  # each class's log probabilities; none for a passage with no units


@dataclass(frozen=True)
class _Batch:
    passages: Indices  # (rows,)
    lengths: Indices  # (rows,)
    index: Indices  # (rows, units) into the group's units
    heads: Sequence[Scores]
    classes: Sequence[Scores]


@dataclass(frozen=True)
class Decoder:
    """Everything that tagging needs. It holds no changing state, so threads can share it."""

    windowing: Windowing
    featurizer: Featurizer
    scorer: Scorer
    heads: Sequence[Head]
    classes: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def __call__(
        self, passages: Sequence[Passage], given_words: bool = False, blocked: Blocked | None = None
    ) -> list[Decoded]:
        units, ids = self.featurizer(passages)
        roles = word_roles(units, passages) if given_words else None
        forcing = any(passage.forced for passage in passages)
        forced = [forced_tags(head.tagset, units, passages) for head in self.heads if forcing]
        decoded = [Decoded([[] for _ in self.heads], []) for _ in passages]
        for batch in self._batches(units, ids):
            for number, (head, scores) in enumerate(zip(self.heads, batch.heads, strict=True)):
                if roles is not None:
                    scores = held_to_words(scores, head.tagset, roles[batch.index])
                if forcing:
                    scores = held_to_tags(scores, head.tagset, forced[number][batch.index])
                spans, probabilities = head(scores, batch.lengths)
                if blocked:
                    is_blocked = partial(_is_blocked, blocked, head, passages, units, batch)
                    spans, probabilities = _unblocked(head, scores, batch, spans, probabilities, is_blocked)
                row, first, stop, label = spans.T
                first, last = batch.index[row, first], batch.index[row, stop - 1]
                table = np.stack([batch.passages[row], units.starts[first], units.ends[last], label], axis=1)
                free = forced[number][first] == FREE if forcing else slice(None)
                for (passage, start, end, label), probability in zip(
                    table[free].tolist(), probabilities[free].tolist(), strict=True
                ):
                    decoded[passage].heads[number].append(
                        (start, end, head.tagset.labels[label], probability)
                    )
            for scores in batch.classes:
                for passage, values in zip(batch.passages.tolist(), scores, strict=True):
                    decoded[passage].classes.append(values)
        return decoded

    def illegal(self, passages: Sequence[Passage]) -> NDArray[np.bool_]:
        """(passages,): whether taking each unit's best tag, with no chain, would break the scheme."""
        illegal = np.zeros(len(passages), np.bool_)
        for batch in self._batches(*self.featurizer(passages)):
            for head, scores in zip(self.heads, batch.heads, strict=True):
                illegal[batch.passages] |= ~head.tagset.are_legal(scores.argmax(axis=2), batch.lengths)
        return illegal

    def _batches(self, units: Units, ids: Ids) -> Iterator[_Batch]:
        all_lengths = units.lengths
        for rows in like_lengths(all_lengths, BATCH_UNITS):
            lengths = all_lengths[rows]
            index = padded(units.bounds[rows], lengths)
            scored = self.scorer({name: values[index] for name, values in ids.items()}, lengths)
            yield _Batch(rows, lengths, index, scored[: len(self.heads)], scored[len(self.heads) :])


def _is_blocked(
    blocked: Blocked, head: Head, passages: Sequence[Passage], units: Units, batch: _Batch, *span: int
) -> bool:
    row, first, stop, label = span
    start, end = units.starts[batch.index[row, first]], units.ends[batch.index[row, stop - 1]]
    return passages[batch.passages[row]].text[start:end].strip() in blocked.get(head.tagset.labels[label], ())


def _unblocked(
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
