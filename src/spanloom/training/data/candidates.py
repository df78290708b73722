"""Priors for candidates, the doubtful matches of a word list, from their neighbours and frequency.

A network would soon judge candidates by their own characters, and so take every 迷你 for a car, or none.
But a true candidate has the neighbours that sure matches of its label have, and an ordinary word does not.
And a word that matches far more often than the sure names do is seldom a name.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from spanloom.text.doc import Doc, Span, is_matched

PRIOR = 3.0  # log odds: being in a word list at all is evidence for an entity
FREQUENCY_PENALTY = 0.75  # for each natural log of how much commoner a word is than the average sure name
MIN_LOG_ODDS, MAX_LOG_ODDS = -3, 3
_NEIGHBOUR = re.compile(r"\s*([A-Za-z]+|\S?)")
_CONTEXT = 30  # characters


def with_candidate_priors(docs: Sequence[Doc]) -> list[Doc]:
    """Set each candidate's score to its log odds of being an entity, or to 0 outside matched records."""
    if not any(doc.candidates for doc in docs):
        return list(docs)
    sure = Counter(key for doc in docs for span in doc.spans for key in (span.label, *_neighbours(doc, span)))
    doubtful = Counter(key for doc in docs for s in doc.candidates for key in (s.label, *_neighbours(doc, s)))
    names = Counter(span.text for doc in docs for span in doc.spans)
    words, usual = Counter(s.text for doc in docs for s in doc.candidates), names.total() / max(len(names), 1)

    def log_odds(doc: Doc, span: Span) -> float:
        ratio = sure[span.label] / doubtful[span.label]
        evidence = sum(
            math.log((sure[key] + 1) / (ratio * doubtful[key] + 1)) for key in _neighbours(doc, span)
        )
        evidence -= FREQUENCY_PENALTY * math.log(max(words[span.text] / max(usual, 1), 1))
        # Rounded to halves, which keeps the number of distinct tag sets small.
        return float(min(max(round(2 * (PRIOR + evidence)) / 2, MIN_LOG_ODDS), MAX_LOG_ODDS))

    def scored(doc: Doc) -> list[Span]:
        return [replace(span, score=log_odds(doc, span) * is_matched(doc)) for span in doc.candidates]

    return [replace(doc, candidates=scored(doc)) if doc.candidates else doc for doc in docs]


def _neighbours(doc: Doc, span: Span) -> Iterator[tuple[str, int, str]]:
    """The Latin word or other character on each side."""
    before = doc.text[max(span.start - _CONTEXT, 0) : span.start][::-1]
    for side, text in enumerate((before, doc.text[span.end : span.end + _CONTEXT])):
        if match := _NEIGHBOUR.match(text):
            yield span.label, side, match[1].lower()
