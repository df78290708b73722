"""Estimating `coverage`, the share of a label's entities that matching found.

A pilot model learns from part of the matched text, with some names taken off the lists: the *spies* of Liu et
al. (2002). To the pilot they are like any unlisted name. So its recall of them in the rest of the text says
how many unlisted names there are for each one that it finds.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from statistics import median
from typing import NamedTuple

import numpy as np

from spanloom.text.doc import Doc, Span, is_matched

USUAL_COVERAGE = 0.3  # for the pilot, and where there is too little to go by
LOWEST, HIGHEST = 0.02, 0.95
PILOT_CHARACTERS, PROBE_CHARACTERS = 60_000, 300_000
MIN_MATCHES = 20  # on each side of the split
SPY_EVERY = 5  # one name in so many
_USUAL_RECALL = 0.25  # of unlisted names, by the likelier half of a pilot's finds
_SURE = 0.9  # scores above this tell right from wrong no further
_PRIOR_NAMES = 5  # how many names' worth a usual value counts


class Trial(NamedTuple):
    learnt: list[Doc]  # for the pilot to learn from, with the spies unmatched
    probe: list[Doc]  # for it to tag
    spies: Container[str]


def trial_of(docs: Sequence[Doc], seed: int) -> Trial | None:
    """`None` if the matches are too few."""
    distinct = list({doc.text: doc for doc in docs if is_matched(doc)}.values())
    drawn = [distinct[index] for index in np.random.default_rng(seed).permutation(len(distinct))]
    ends = list(accumulate(len(doc.text) for doc in drawn))
    first = min(PILOT_CHARACTERS, ends[-1] // 2)
    middle, last = np.searchsorted(ends, [first, first + PROBE_CHARACTERS]) + 1
    names: dict[str, dict[str, None]] = defaultdict(dict)  # each label's, in the order of the draw
    for span in (span for doc in drawn[:last] for span in doc.spans):
        names[span.label][span.text] = None
    spies = {name for each in names.values() for name in list(each)[SPY_EVERY - 1 :: SPY_EVERY]}

    def unspied(spans: Sequence[Span]) -> list[Span]:
        return [span for span in spans if span.text not in spies]

    learnt = [replace(d, spans=unspied(d.spans), candidates=unspied(d.candidates)) for d in drawn[:middle]]
    trial = Trial(learnt, drawn[middle:last], spies)
    return trial if all(sum(len(doc.spans) for doc in part) >= MIN_MATCHES for part in trial[:2]) else None


def estimated_coverage(trial: Trial, predicted: Iterable[Doc], labels: Sequence[str]) -> dict[str, float]:
    """Each label's coverage, from the spans that the pilot has `predicted` in the probe.

    A label with few different names shows little, so its figure is drawn toward that of all the labels.
    """
    finds = _Finds([], [], [])
    for doc, prediction in zip(trial.probe, predicted, strict=True):
        found, matched = {s.key: s for s in prediction.spans}, {s.key for s in (*doc.spans, *doc.candidates)}
        finds.matches.extend([*doc.spans, *(span for span in doc.candidates if span.key in found)])
        finds.spies.extend(found.get(s.key, replace(s, score=0)) for s in doc.spans if s.text in trial.spies)
        finds.unmatched.extend(span for span in prediction.spans if span.key not in matched)

    finds = finds.of(*labels)
    # Only the likelier half of the finds count, since a wrong one would pass for an unlisted name.
    threshold = min(median([span.score for span in finds.spies if span.score] or [0.5]), _SURE)
    recall, coverage = finds.rates(threshold, _USUAL_RECALL, USUAL_COVERAGE)
    shares = {label: finds.of(label).rates(threshold, recall, coverage)[1] for label in labels}
    listed = {span.label for doc in (*trial.learnt, *trial.probe) for span in (*doc.spans, *doc.candidates)}
    return {label: min(max(share * (label in listed), LOWEST), HIGHEST) for label, share in shares.items()}


def for_training(coverage: Mapping[str, float]) -> dict[str, float]:
    """As if twice as many entities were unlisted, since a network fits listed names sooner than others."""
    return {label: round(share / (2 - share), 2) for label, share in coverage.items()}


class _Finds(NamedTuple):
    matches: list[Span]
    spies: list[Span]  # each with the score that the pilot gave it, or 0
    unmatched: list[Span]  # its other finds

    def of(self, *labels: str) -> "_Finds":
        return _Finds(*([span for span in spans if span.label in labels] for spans in self))

    def rates(self, threshold: float, usual_recall: float, usual_coverage: float) -> tuple[float, float]:
        """The pilot's recall of unlisted names, and the coverage. Each is drawn toward its usual value."""
        recalled, unlisted = ([s.text for s in spans if (s.score or 0) >= threshold] for spans in self[1:])
        recall = (len(recalled) + _PRIOR_NAMES * usual_recall) / (len(self.spies) + _PRIOR_NAMES)
        coverage = max(len(self.matches) / max(len(self.matches) + len(unlisted) / recall, 1), LOWEST)
        names = len({*recalled, *unlisted})
        weight = names / (names + _PRIOR_NAMES)
        return recall, coverage**weight * usual_coverage ** (1 - weight)
