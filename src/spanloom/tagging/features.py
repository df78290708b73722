"""What a network sees of each unit, as ids. Saved models depend on these keys, so they never change."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from spanloom.text.characters import Kind
from spanloom.text.folding import Folding
from spanloom.text.units import Indices, Units

Keys = NDArray[np.uint64]
Ids = dict[str, NDArray[np.int32]]

UNKNOWN = 0
SPELLING_WIDTH = 12  # a longer word is spelled by its two ends
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def _unit(units: Units, letters: Keys) -> Keys:
    """A character's code point, or a polynomial hash of a word's."""
    if (units.first == units.last).all():
        return letters[units.first]
    word_start = np.zeros(len(letters), np.int64)
    word_start[units.first] = units.first
    place = np.arange(len(letters)) - np.maximum.accumulate(word_start)
    sums: Keys = np.cumsum(letters * _MIXER ** place.astype(np.uint64))
    return sums[units.last] - sums[units.first] + letters[units.first]


def _left_bigram(units: Units, letters: Keys) -> Keys:
    keys = _unit(units, letters)
    before = np.roll(keys, 1)
    before[units.bounds[:-1][units.lengths > 0]] = 0
    return before * _MIXER + keys


def _right_bigram(units: Units, letters: Keys) -> Keys:
    keys = _unit(units, letters)
    after = np.roll(keys, -1)
    after[units.bounds[1:][units.lengths > 0] - 1] = 0
    return keys * _MIXER + after


def _shape(units: Units, letters: Keys) -> Keys:
    """The kinds of the first and last letter. A space counts as punctuation, which all data has."""
    kinds = np.minimum(units.kinds, Kind.SYMBOL).astype(np.uint64)
    return kinds[units.first] * np.uint64(16) + kinds[units.last]


def _spelling(units: Units, letters: Keys) -> Keys:
    """(units, SPELLING_WIDTH + 2): a word's letters with their case, between blanks."""
    length = (units.last - units.first + 1)[:, None]
    place = np.arange(-1, SPELLING_WIDTH + 1)
    place = place + np.maximum(length - SPELLING_WIDTH, 0) * (place >= SPELLING_WIDTH // 2)
    cased = letters * np.uint64(16) + units.kinds
    spelled = cased.take(units.first[:, None] + place, mode="clip")
    return np.where((place >= 0) & (place < length), spelled, np.uint64(0))


FEATURES: dict[str, Callable[[Units, Keys], Keys]] = {
    "unit": _unit,
    "left_bigram": _left_bigram,
    "right_bigram": _right_bigram,
    "shape": _shape,
    "spelling": _spelling,
}


def feature_keys(name: str, units: Units, folding: Folding) -> Keys:
    return FEATURES[name](units, folding(units.letters).astype(np.uint64))


@dataclass(frozen=True)
class Featurizer:
    """A feature's vocabulary is its known keys, sorted. A key's id is its place there, counted from 1."""

    folding: Folding
    vocabularies: Mapping[str, Keys]

    def __call__(self, units: Units) -> Ids:
        ids = {}
        for name, vocabulary in self.vocabularies.items():
            keys = feature_keys(name, units, self.folding)
            places = np.searchsorted(vocabulary, keys, side="right")
            known = vocabulary[places - 1] == keys if len(vocabulary) else False
            ids[name] = np.where(known, places, UNKNOWN).astype(np.int32)
        return ids


def padded(firsts: Indices, lengths: Indices) -> Indices:
    """(rows, longest): the index of each row's units. Padding repeats the row's last unit."""
    return firsts[:, None] + np.minimum(np.arange(lengths.max()), lengths[:, None] - 1)


def like_lengths(lengths: Indices, budget: int) -> Iterator[Indices]:
    """Batches of the rows that are not empty, each holding at most `budget` units once padded."""
    order = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]
    while len(order):
        size = max(1, budget // lengths[order[0]])
        yield order[:size]
        order = order[size:]
