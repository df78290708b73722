"""Label imbalance: loss weights and oversampling for rare labels."""

from collections.abc import Mapping, Sequence

from spanloom.errors import check_known
from spanloom.metrics.checks import label_counts
from spanloom.model.config import Config
from spanloom.text.doc import Doc

MAX_RARITY = 100.0


def label_weights(config: Config, docs: Sequence[Doc], labels: Sequence[str]) -> Mapping[str, float]:
    if config.label_weights == "equal":
        return {}
    weights = _rarities(docs) if config.label_weights == "frequency" else config.label_weights
    check_known("label in label_weights", weights, labels)
    return weights


def oversampled(docs: Sequence[Doc], power: float) -> Sequence[Doc]:
    """Repeat each record rarity ** `power` times, going by its rarest label."""
    if not power:
        return docs
    repeats = {label: round(rarity**power) for label, rarity in _rarities(docs).items()}
    return [doc for doc in docs for _ in range(max((repeats[span.label] for span in doc.spans), default=1))]


def _rarities(docs: Sequence[Doc]) -> dict[str, float]:
    """How many times fewer spans each label has than the average label; at least 1."""
    counts = label_counts(docs)
    return {
        label: min(max(counts.total() / len(counts) / seen, 1), MAX_RARITY) for label, seen in counts.items()
    }
