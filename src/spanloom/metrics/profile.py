"""A summary of a body of records that holds none of their text."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from spanloom.text.doc import Doc

MAX_MENTIONS = 100_000  # the commonest are kept


def mention_hash(text: str) -> str:
    return hashlib.blake2b(text.encode("utf-8", "surrogatepass"), digest_size=6).hexdigest()


def profile(docs: Sequence[Doc], earlier: Mapping[str, Any] = {}) -> dict[str, Any]:
    """Counts, the deciles of text length, and the distinct mentions as sorted hashes.

    The counts and mentions of an `earlier` profile are added to them.
    """
    lengths = [len(doc.text) for doc in docs]
    labels = Counter(span.label for doc in docs for span in doc.spans)
    mentions = Counter(span.text for doc in docs for span in (*doc.spans, *doc.candidates))
    hashes = {mention_hash(text) for text, _ in mentions.most_common(MAX_MENTIONS)}
    return {
        "records": len(docs) + earlier.get("records", 0),
        "characters": sum(lengths) + earlier.get("characters", 0),
        "length_deciles": deciles(lengths),
        "labels": dict(sorted((labels + Counter(earlier.get("labels"))).items())),
        "mentions": " ".join(sorted(hashes.union(earlier.get("mentions", "").split()))),
    }


def deciles(values: Sequence[float]) -> list[float]:
    """Eleven values, from the least to the greatest; none if there are no values."""
    return np.quantile(values, np.linspace(0, 1, 11)).round(4).tolist() if values else []
