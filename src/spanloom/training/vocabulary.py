"""Building the folding table and the vocabularies from training text."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import islice
from typing import TypeVar

import numpy as np
import opencc
from numpy.typing import NDArray

from spanloom.tagging.features import Featurizer, Keys, feature_keys
from spanloom.text.folding import Folding
from spanloom.text.units import UnitKind, cut_units

Item = TypeVar("Item")


@cache
def standard_folding() -> Folding:
    """Width, case and traditional to simplified, wherever one character becomes one."""
    originals = [chr(code) for code in range(0x21, 0x30000) if chr(code).isprintable()]
    narrow = [_one(unicodedata.normalize("NFKC", original), original) for original in originals]
    lower = [_one(character.lower(), character) for character in narrow]
    simplified = opencc.OpenCC("t2s").convert("\n".join(lower)).split("\n")
    table = dict(zip(originals, map(_one, simplified, lower), strict=True))
    changed = [original for original in originals if table[original] != original]
    return Folding("".join(changed), "".join(table[original] for original in changed))


def fit_featurizer(
    texts: Iterable[str], kind: UnitKind, min_counts: dict[str, int], limit: int
) -> tuple[Featurizer, dict[str, NDArray[np.int64]]]:
    """Keep each feature's `limit` commonest keys of those seen often enough. Also return their counts."""
    folding = standard_folding()
    tallies = {name: (np.empty(0, np.uint64), np.empty(0, np.int64)) for name in min_counts}
    for chunk in chunks(texts):
        units = cut_units(chunk, kind)
        for name, (keys, counts) in tallies.items():
            tallies[name] = _tally(keys, counts, feature_keys(name, units, folding).ravel())
    vocabularies, kept_counts = {}, {}
    for name, (keys, counts) in tallies.items():
        commonest = np.argsort(-counts, kind="stable")[:limit]
        kept = np.sort(commonest[counts[commonest] >= min_counts[name]])
        vocabularies[name], kept_counts[name] = keys[kept], counts[kept]
    return Featurizer(folding, vocabularies), kept_counts


def chunks(items: Iterable[Item], size: int = 8192) -> Iterator[Sequence[Item]]:
    """Pieces small enough that the temporary arrays made for each stay small."""
    remaining = iter(items)
    while chunk := list(islice(remaining, size)):
        yield chunk


def _tally(keys: Keys, counts: NDArray[np.int64], more: Keys) -> tuple[Keys, NDArray[np.int64]]:
    new_keys, new_counts = np.unique(more, return_counts=True)
    merged, places = np.unique(np.concatenate([keys, new_keys]), return_inverse=True)
    return merged, np.bincount(places, np.concatenate([counts, new_counts])).astype(np.int64)


def _one(folded: str, fallback: str) -> str:
    return folded if len(folded) == 1 else fallback
