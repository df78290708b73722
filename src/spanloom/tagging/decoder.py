"""From a group of short texts to their scored spans: units, features, scorer, chain."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from spanloom.chain import Chain, Scores, best_paths, span_probabilities
from spanloom.tagging.calibration import Calibration
from spanloom.tagging.features import Featurizer, like_lengths, padded
from spanloom.tagging.given_words import Edges, allowed_tags, unit_roles
from spanloom.tagging.scorers import Scorer
from spanloom.text.tagset import TagSet
from spanloom.text.units import UnitKind, cut_units
from spanloom.text.windows import Windowing

BATCH_UNITS = 2048  # small enough for a batch's activations to stay in the processor's cache

Found = tuple[int, int, str, float]  # start, end, label, probability


def legal_chain(tagset: TagSet, moves: Scores, start: Scores, end: Scores) -> Chain:
    """A chain with these scores, in which whatever the tag scheme forbids is impossible."""
    return Chain(
        np.where(tagset.legal, moves, -np.inf),
        np.where(tagset.opens, start, -np.inf),
        np.where(tagset.closes, end, -np.inf),
    )


@dataclass(frozen=True)
class Head:
    tagset: TagSet
    chain: Chain
    calibration: Calibration = field(default_factory=Calibration)


@dataclass(frozen=True)
class Decoder:
    """Everything that tagging needs. It holds no changing state, so threads can share it."""

    units: UnitKind
    windowing: Windowing
    featurizer: Featurizer
    scorer: Scorer
    heads: Sequence[Head]

    def __call__(self, texts: Sequence[str], words: Sequence[Edges] | None = None) -> list[list[list[Found]]]:
        """For each text, none longer than a window, each head's spans in order."""
        units = cut_units(texts, self.units)
        ids, all_lengths = self.featurizer(units), units.lengths
        roles = None if words is None else unit_roles(units, words)
        found: list[list[list[Found]]] = [[[] for _ in self.heads] for _ in texts]
        for rows in like_lengths(all_lengths, BATCH_UNITS):
            lengths = all_lengths[rows]
            index = padded(units.bounds[rows], lengths)  # (rows, units)
            scored = self.scorer({name: values[index] for name, values in ids.items()}, lengths)
            for number, (head, scores) in enumerate(zip(self.heads, scored, strict=True)):
                if roles is not None:
                    scores = np.where(allowed_tags(head.tagset)[roles[index]], scores, -np.inf)
                spans = head.tagset.spans(best_paths(head.chain, scores, lengths))
                probabilities = span_probabilities(head.chain, scores, lengths, head.tagset.patterns(spans))
                row, first, stop, label = spans.T
                columns = rows[row], units.starts[index[row, first]], units.ends[index[row, stop - 1]], label
                for (text, start, end, label), probability in zip(
                    np.stack(columns, axis=1).tolist(), head.calibration(probabilities).tolist(), strict=True
                ):
                    found[text][number].append((start, end, head.tagset.labels[label], probability))
        return found
