"""Holding a chain to given words: each is exactly one span, and only its label is left to choose."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from spanloom.errors import SpanloomError
from spanloom.text.doc import Doc, place
from spanloom.text.tagset import OUTSIDE, TagSet
from spanloom.text.units import Indices, Units

Edges = Indices  # (words, 2): each word's start and end in its text, in order and not overlapping

_FIRST, _INNER, _LAST, _ONLY, _BETWEEN = range(5)  # the first four as in TagSet.roles


def word_edges(record: str | Doc, index: int) -> Edges:
    doc = Doc(record) if isinstance(record, str) else record
    edges = np.array(sorted((word.start, word.end) for word in doc.words), np.int64, order="F").reshape(-1, 2)
    if (doc.text.strip() and not doc.words) or (edges[1:, 0] < edges[:-1, 1]).any():
        raise SpanloomError(
            f"{place(doc, index)} has {'words that overlap' if doc.words else 'no words'}. Give each record "
            "its words (--from words reads them separated by spaces), or leave out --given-words."
        )
    return edges


def unit_roles(units: Units, words: Sequence[Edges]) -> Indices:
    """(units,): each unit's place in its word. A word that a window cuts ends at the window's edge."""
    roles = np.full(len(units.starts), _BETWEEN)
    for edges, low, high in zip(words, units.bounds, units.bounds[1:], strict=False):
        # A unit belongs to the word in which it starts.
        for first, stop in (low + np.searchsorted(units.starts[low:high], edges)).tolist():
            if first < stop:
                roles[first:stop] = _INNER
                roles[first], roles[stop - 1] = (_FIRST, _LAST) if stop - first > 1 else (_ONLY, _ONLY)
    return roles


def allowed_tags(tagset: TagSet) -> NDArray[np.bool_]:
    """(roles, tags): the tags that suit each role."""
    allowed = np.zeros((5, len(tagset)), np.bool_)
    allowed[np.arange(4), tagset.roles] = allowed[_BETWEEN, OUTSIDE] = True
    return allowed
