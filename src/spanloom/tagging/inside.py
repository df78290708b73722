"""Each character's probability of being inside an entity, summed over all the spans that could hold it."""

from collections.abc import Iterator, Sequence

import numpy as np

from spanloom.chain import Scores, expectations
from spanloom.tagging.decoder import Decoder
from spanloom.tagging.heads import Head
from spanloom.tagging.passages import Passage
from spanloom.tagging.pipeline import GROUP_CHARACTERS, in_order
from spanloom.text.chunks import chunks
from spanloom.text.units import Indices
from spanloom.text.windows import Window


def inside_probabilities(
    decoder: Decoder, texts: Sequence[str], labels: Sequence[str], threads: int = 1
) -> list[Scores]:
    """(characters, labels) for each text. They are not calibrated.

    A two-stage model's detector counts only if all the labels of its domain are asked for.
    """

    def by_label(head: Head, emissions: Scores, lengths: Indices) -> Scores:
        names = head.scope.labels
        if head.scope.domain:
            names = names[:1] if set(names) <= set(labels) else ("",)
        tags = np.array([*names, ""])[head.tagset.label_of]
        marginals = expectations(head.chain, emissions, lengths, with_transitions=False).units
        summed: Scores = marginals @ (tags[:, None] == np.array(labels)).astype(np.float32)
        return summed

    def score(group: list[tuple[int, Window]]) -> Iterator[tuple[int, Indices, Scores]]:
        passages = [Passage.of(texts[number], window) for number, window in group]
        units, by_unit = decoder.featurizer(passages)[0], np.max(decoder.per_unit(passages, by_label), axis=0)
        for (number, window), low, high in zip(group, units.bounds, units.bounds[1:], strict=False):
            own = np.arange(window.own_start, window.own_end) - window.start
            unit = low + np.searchsorted(units.ends[low:high], own, "right")
            covered = np.flatnonzero(unit < high)
            covered = covered[units.starts[unit[covered]] <= own[covered]]
            yield number, window.own_start + covered, by_unit[unit[covered]].reshape(-1, len(labels))

    windows = ((number, window) for number, text in enumerate(texts) for window in decoder.windowing(text))
    groups = chunks(windows, GROUP_CHARACTERS, lambda each: each[1].end - each[1].start)
    results = [np.zeros((len(text), len(labels)), np.float32) for text in texts]
    for scored in in_order(lambda group: list(score(group)), groups, threads):
        for number, characters, probabilities in scored:
            results[number][characters] = probabilities
    return results
