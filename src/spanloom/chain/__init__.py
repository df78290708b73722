"""Linear-chain inference on arrays. It knows lengths and scores, but no labels and no PyTorch."""

from spanloom.chain.inference import (
    Chain,
    Expectations,
    Scores,
    allowed_loss,
    best_paths,
    expectations,
    span_probabilities,
)

__all__ = [
    "Chain",
    "Expectations",
    "Scores",
    "allowed_loss",
    "best_paths",
    "expectations",
    "span_probabilities",
]
