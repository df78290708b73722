"""Each character's probability of being inside an entity, summed over all the spans that could hold it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace

import numpy as np
from numpy.typing import NDArray

from spanloom.chain import Scores, expectations
from spanloom.guard import having_read
from spanloom.rules.matching import Blocked
from spanloom.tagging.decoder import Decoded, Decoder
from spanloom.tagging.heads import Head
from spanloom.tagging.passages import Passage
from spanloom.tagging.scorers.protocols import Output
from spanloom.tagging.tagger import Tagger
from spanloom.text.doc import Doc
from spanloom.text.units import Indices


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
        outputs: list[Output[Scores]] = []

        def record(ids: Mapping[str, NDArray[np.int32]], lengths: Indices) -> Output[Scores]:
            outputs.append(self.scorer(ids, lengths))
            return outputs[-1]

        self._keep(passages, np.max(replace(self, scorer=record).per_unit(passages, self._by_label), axis=0))
        # The same passages make the same batches, in the same order.
        replaying = replace(self, scorer=lambda *_: outputs.pop(0))
        return Decoder.__call__(replaying, passages, given_words, blocked)

    def _by_label(self, head: Head, emissions: Scores, lengths: Indices) -> Scores:
        names = head.scope.labels
        if head.scope.domain:
            names = names[:1] if set(names) <= set(self.labels) else ("",)
        tags = np.array([*names, ""])[head.tagset.label_of]
        marginals = expectations(head.chain, emissions, lengths, with_transitions=False).units
        summed: Scores = marginals @ (tags[:, None] == np.array(self.labels)).astype(np.float32)
        return summed

    def _keep(self, passages: Sequence[Passage], by_unit: Scores) -> None:
        units = self.featurizer(passages)[0]
        for passage, low, high in zip(passages, units.bounds, units.bounds[1:], strict=False):
            unit = low + np.searchsorted(units.ends[low:high], np.arange(len(passage.text)), "right")
            covered = np.flatnonzero(unit < high)
            covered = covered[units.starts[unit[covered]] <= covered]
            inside = np.zeros((len(passage.text), len(self.labels)), np.float32)
            inside[covered] = by_unit[unit[covered]].reshape(-1, len(self.labels))
            self.inside[passage.text] = inside
