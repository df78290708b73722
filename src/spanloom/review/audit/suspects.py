"""Ranking labelled records by how likely their labels are wrong."""

import math
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spanloom.evaluation.agreement import span_to_dict, span_to_text
from spanloom.language import Phrase, in_language, joined, say
from spanloom.model.calibration import Calibration
from spanloom.text.doc import Doc, Span, noted

KINDS = ("missed", "spurious", "type", "boundary")
_TEMPERATURE = 1.3  # a model's log odds on new text are at least this many times too large
_ODDS_AGAINST_ERROR = 3.0  # in a mislabelled record of the usual size, that the error is at a given span
_SPURIOUS_PLACES = 3  # there are about this many places for a spurious span for each span to miss


def kind_name(kind: str) -> Phrase:
    return say(f"doubt|{kind}")


@dataclass(frozen=True)
class Doubt:
    """A disagreement: a given span, a span that the model suggests, or one of each that overlap.

    Each probability is the marginal of that side's tags over the text that the spans cover.
    """

    given: Span | None
    suggested: Span | None
    given_probability: float
    suggested_probability: float

    @property
    def kind(self) -> str:
        if not self.given or not self.suggested:
            return "spurious" if self.given else "missed"
        return "type" if self.given.key[:2] == self.suggested.key[:2] else "boundary"

    @property
    def extent(self) -> tuple[int, int]:
        spans = list(filter(None, (self.given, self.suggested)))
        return min(span.start for span in spans), max(span.end for span in spans)

    def evidence(self, labels: int, sharing: int) -> float:
        """The log odds for the suggestion, minus the log of the number of possible errors of this kind.

        There is one way to miss a span, and many to give it a wrong label or boundary. `sharing` is the
        number of doubts that overlap this one, itself included; they all contribute to the same odds.
        """
        ways = _SPURIOUS_PLACES * labels if self.given else 1
        if self.given and self.suggested:
            shift = abs(self.given.start - self.suggested.start) + abs(self.given.end - self.suggested.end)
            ways = max(4 * shift**2, 1) * (1 if self.given.label == self.suggested.label else labels)
        log_odds = math.log(self.suggested_probability / self.given_probability)
        return log_odds / _TEMPERATURE / sharing - math.log(ways)

    def to_dict(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "given": span_to_dict(self.given),
            "suggested": span_to_dict(self.suggested),
            "given_probability": float(f"{self.given_probability:.4g}"),
            "suggested_probability": float(f"{self.suggested_probability:.4g}"),
        }

    @property
    def reason(self) -> Phrase:
        given, suggested = (span_to_text(s) if s else say("nothing") for s in (self.given, self.suggested))
        return say(
            "{kind}: {given} → {suggested} ({chances})",
            kind=kind_name(self.kind),
            given=given,
            suggested=suggested,
            chances=f"{self.given_probability:.2g} → {self.suggested_probability:.2g}",
        )

    def __str__(self) -> str:
        return in_language(self.reason, "en")


class LabelQuality(NamedTuple):
    """What a model makes of one record's labels."""

    doubts: Sequence[Doubt]
    log_probability: float  # of the record's whole labelling
    calibration: Calibration = Calibration()  # the model's, which the probabilities have not had


@dataclass(frozen=True)
class Suspect:
    """A record, and how likely its labels are to be wrong."""

    doc: Doc  # as it was given
    suspicion: float  # the chance that something in its labelling is wrong
    doubts: Sequence[Doubt]  # the strongest first; none if the model agrees

    @property
    def suggestion(self) -> Doc:
        """The record with every suggested fix."""
        dropped = {doubt.given.key for doubt in self.doubts if doubt.given}
        added = [doubt.suggested for doubt in self.doubts if doubt.suggested]
        return replace(
            self.doc, spans=[*(span for span in self.doc.spans if span.key not in dropped), *added]
        )

    def record(self, format: str = "jsonl", language: str = "en") -> Doc:
        """The record with its doubts in `meta`: as objects for "jsonl", and as text for other formats."""
        doubts = (
            [doubt.to_dict() for doubt in self.doubts]
            if format == "jsonl"
            else in_language(joined(say("; "), (doubt.reason for doubt in self.doubts)), language)
        )
        return noted(self.doc, suspicion=float(f"{self.suspicion:.4g}"), doubts=doubts)


@dataclass(frozen=True)
class Audit:
    """What `audit` returns.

    Example:
        >>> audit = spanloom.audit(spanloom.read("test.jsonl"), model="my-model")
        >>> audit.wrong_share, [str(doubt) for doubt in audit.suspects[0].doubts]
    """

    suspects: Sequence[Suspect]  # the most suspect first
    records: int  # how many were audited; `suspects` may hold only the top ones
    wrong_share: float  # an estimate
    kinds: Mapping[str, int]  # how many records are likely wrong, by their strongest doubt

    @property
    def docs(self) -> list[Doc]:
        """The suspects' records, with their doubts in `meta["spanloom"]`."""
        return [suspect.record() for suspect in self.suspects]


def ranked(docs: Sequence[Doc], qualities: Sequence[LabelQuality], top: int | None = None) -> Audit:
    """Rank records by their strongest doubt, allowing for how many spans each has.

    Those with no doubt come last, the least probable first.
    """
    labels = max(len({span.label for doc in docs for span in doc.spans}), 1)
    doubts, strongest = zip(*(_strongest_first(quality.doubts, labels) for quality in qualities), strict=True)
    places = np.array([len(doc.spans) + 1 for doc in docs])  # each is a chance for the model to be wrong
    evidence = strongest - np.log(places / places.mean())
    share, chances = _wrong_share(_calibrated(evidence, [quality.calibration for quality in qualities]))
    order = np.lexsort((np.array([quality.log_probability for quality in qualities]), -evidence)).tolist()
    suspects = [Suspect(docs[n], float(chances[n]), doubts[n]) for n in order]
    kinds = Counter(each.doubts[0].kind for each in suspects[: round(share * len(docs))] if each.doubts)
    return Audit(suspects[:top], len(docs), share, {kind: kinds[kind] for kind in KINDS})


def _strongest_first(doubts: Sequence[Doubt], labels: int) -> tuple[list[Doubt], float]:
    """The doubts in order of evidence, and the evidence of the strongest."""
    starts, ends = (sorted(doubt.extent[edge] for doubt in doubts) for edge in (0, 1))

    def evidence(doubt: Doubt) -> float:
        start, end = doubt.extent
        return doubt.evidence(labels, bisect_left(starts, end) - bisect_right(ends, start))

    ordered = sorted(doubts, key=evidence, reverse=True)
    return ordered, evidence(ordered[0]) if ordered else -math.inf


def _calibrated(evidence: NDArray[np.float64], calibrations: Sequence[Calibration]) -> NDArray[np.float64]:
    """The evidence, less what the models' overconfidence explains. One line for all keeps the order."""
    slope, intercept = np.mean([(each.slope, each.intercept) for each in calibrations], axis=0).tolist()
    return float(min(_TEMPERATURE * slope, 1)) * evidence + float(min(intercept, 0))


def _wrong_share(evidence: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
    """The share of mislabelled records and each one's posterior, by EM on a two-component mixture."""
    ratios, share = np.exp(evidence) / _ODDS_AGAINST_ERROR, 0.1
    for _ in range(200):
        chances = share * ratios / (share * ratios + 1 - share)
        share = float(np.clip(chances.mean(), 1e-6, 1 - 1e-6))
    return share, chances
