"""Putting a record's result together from its rules' matches and its windows' spans."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from spanloom.chain import Scores
from spanloom.tagging.decoder import Decoded
from spanloom.text.characters import trim
from spanloom.text.doc import OURS, Doc, Span, Word
from spanloom.text.windows import Window


@dataclass(slots=True)
class Pending:
    """A record whose spans are still being gathered."""

    given: str | Doc
    text: str
    words: Sequence[Word]
    forced: Sequence[Span]
    found: list[Span] = field(default_factory=list)
    reached: dict[int, int] = field(default_factory=dict)  # by head: where its last span ended
    classes: list[Scores] = field(default_factory=list)  # log probabilities, summed over the windows
    windows: int = 0

    def add(self, window: Window, decoded: Decoded, name_source: bool) -> None:
        for head, found in enumerate(decoded.heads):
            for start, end, label, score in found:
                start, end = start + window.start, end + window.start
                # Neighbouring windows may disagree about their seam; then the earlier span stands.
                if max(window.own_start, self.reached.get(head, 0)) <= start < window.own_end:
                    self.reached[head] = end
                    start, end = trim(self.text, start, end)
                    if start < end:
                        meta = {OURS: {"source": "model"}} if name_source else {}
                        self.found.append(
                            Span(start, end, label, self.text[start:end], round(score, 6), meta=meta)
                        )
        if decoded.classes:
            self.classes = list(map(np.add, self.classes, decoded.classes)) or decoded.classes
            self.windows += 1

    def finish(self, classes: Mapping[str, Sequence[str]], min_score: float) -> Doc:
        spans = [span for span in (*self.forced, *self.found) if (span.score or 0) >= min_score]
        if isinstance(self.given, str):
            return Doc(self.text, spans, **self._classified(classes, {}, {}))
        classified = self._classified(classes, self.given.classes, self.given.meta)
        return replace(self.given, spans=spans, covers=None, candidates=(), **classified)

    def _classified(
        self, classes: Mapping[str, Sequence[str]], given: Mapping[str, str], meta: Mapping[str, Any]
    ) -> dict[str, Any]:
        """The record's `classes` and `meta`, with the predictions in them. Other classes pass through."""
        if not self.classes:
            return {}
        chosen, scores = {}, {}
        for (name, values), summed in zip(classes.items(), self.classes, strict=True):
            chosen[name] = values[int(summed.argmax())]
            scores[name] = round(1 / float(np.exp((summed - summed.max()) / self.windows).sum()), 6)
        ours = meta[OURS] if isinstance(meta.get(OURS), dict) else {}
        return {"classes": {**given, **chosen}, "meta": {**meta, OURS: ours | {"class_scores": scores}}}
