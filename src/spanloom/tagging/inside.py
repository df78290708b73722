"""Each character's probability of being inside an entity, summed over all the spans that could hold it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields, replace

import numpy as np

from spanloom.chain import Scores, expectations
from spanloom.guard import having_read
from spanloom.rules.matching import Blocked
from spanloom.tagging.decoder import Decoded, Decoder
from spanloom.tagging.heads import Head
from spanloom.tagging.passages import Passage
from spanloom.tagging.tagger import Tagger
from spanloom.text.doc import Doc
from spanloom.text.units import Indices, Units


def tag_with_inside(
    tagger: Tagger, texts: Sequence[str], labels: Sequence[str]
) -> Iterator[tuple[Doc, Scores]]:
    """Each text as it is tagged, and its probabilities (characters, labels). They are not calibrated.

    A two-stage model's detector counts only if all the labels of its domain are asked for.
    """
    decoder = None
    if tagger.decoder:
        parts = {each.name: getattr(tagger.decoder, each.name) for each in fields(Decoder)}
        decoder = _InsideDecoder(**parts, labels=labels)
    docs = replace(tagger.pipeline, decoder=decoder)(texts, tagger.threads)
    for doc in having_read(tagger.model.inputs, docs):
        inside = np.zeros((len(doc.text), len(labels)), np.float32)
        if decoder:
            for start, end, own_start, own_end in decoder.windowing(doc.text):
                window = decoder.inside[doc.text[start:end]]
                inside[own_start:own_end] = window[own_start - start : own_end - start]
        yield doc, inside


@dataclass(frozen=True)
class _InsideDecoder(Decoder):
    """Keeps each passage's probabilities by its text. They and the spans share one run of the scorer."""

    labels: Sequence[str] = ()
    inside: dict[str, Scores] = field(default_factory=dict)

    def __call__(
        self, passages: Sequence[Passage], given_words: bool = False, blocked: Blocked | None = None
    ) -> list[Decoded]:
        units, ids = self.featurizer(passages)
        batches = list(self._batches(units, ids))
        by_unit = np.zeros((len(units.starts), len(self.labels)), np.float32)
        for batch in batches:
            heads = zip(self.heads, batch.output.emissions, strict=True)
            highest = np.max([self._by_label(*each, batch.lengths) for each in heads], axis=0)
            by_unit[batch.index[batch.real]] = highest[batch.real]
        self._keep(passages, units, by_unit)
        return self._decode(passages, units, batches, given_words, blocked)

    def _by_label(self, head: Head, emissions: Scores, lengths: Indices) -> Scores:
        names = head.scope.labels
        if head.scope.domain:
            names = names[:1] if set(names) <= set(self.labels) else ("",)
        tags = np.array([*names, ""])[head.tagset.label_of]
        marginals = expectations(head.chain, emissions, lengths, with_transitions=False).units
        summed: Scores = marginals @ (tags[:, None] == np.array(self.labels)).astype(np.float32)
        return summed

    def _keep(self, passages: Sequence[Passage], units: Units, by_unit: Scores) -> None:
        for passage, low, high in zip(passages, units.bounds, units.bounds[1:], strict=False):
            unit = low + np.searchsorted(units.ends[low:high], np.arange(len(passage.text)), "right")
            covered = np.flatnonzero(unit < high)
            covered = covered[units.starts[unit[covered]] <= covered]
            inside = np.zeros((len(passage.text), len(self.labels)), np.float32)
            inside[covered] = by_unit[unit[covered]]
            self.inside[passage.text] = inside
