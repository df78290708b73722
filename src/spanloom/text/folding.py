"""Folding: one character to one, so that offsets hold. It feeds features and never alters a text."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from spanloom.text.characters import CODE_POINTS, code_points


@dataclass(frozen=True)
class Folding:
    """Each character of `source` is read as the one in the same place in `target`."""

    source: str = ""
    target: str = ""

    def __call__(self, codes: NDArray[np.uint32]) -> NDArray[np.uint32]:
        return self._table[codes]

    @cached_property
    def _table(self) -> NDArray[np.uint32]:
        table = np.arange(CODE_POINTS, dtype=np.uint32)
        table[code_points(self.source)] = code_points(self.target)
        return table
