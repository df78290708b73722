"""The inputs and outputs of a scorer, the part of a model that gives emission scores."""

from collections.abc import Mapping, Sequence
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from spanloom.chain import Scores
from spanloom.text.units import Indices

Array = TypeVar("Array")  # NumPy's from a scorer, and PyTorch's from a network in training


class Output(NamedTuple, Generic[Array]):
    emissions: Sequence[Array]  # each head's tag scores (rows, units, tags)
    class_scores: Sequence[Array] = ()  # each whole-text class's log probabilities (rows, values)
    states: Array | None = None  # (rows, units, width), for a mention classifier


class MentionOutput(NamedTuple, Generic[Array]):
    domains: Array  # logits (mentions, domains)
    types: Array  # log probabilities within each domain (mentions, labels)


class Scorer(Protocol):
    def __call__(self, ids: Mapping[str, NDArray[np.int32]], lengths: Indices, /) -> Output[Scores]:
        """From each feature's ids (rows, units, ...)."""


class MentionScorer(Protocol):
    def __call__(self, states: Scores, mentions: Indices, lengths: Indices, /) -> MentionOutput[Scores]:
        """For mentions (row, first unit, stop) in a scorer's `states`."""


class Scorers(NamedTuple):
    """A model's scorer of tags, and its scorer of mentions if it has two stages."""

    tags: Scorer
    mentions: MentionScorer | None = None
    on_gpu: bool = False
