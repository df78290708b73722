"""Making new records from old ones by swapping mentions, so that a model must read their context."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np

from spanloom.text.doc import Doc, Span


def swap_mentions(docs: Sequence[Doc], rate: float, random: np.random.Generator) -> Iterator[Doc]:
    """Each record, with about `rate` of its flat spans replaced by other mentions of the same label."""
    # A mention counts once, so the rare ones are seen in more contexts, and as much as its heaviest record.
    weights: dict[str, dict[str, float]] = defaultdict(dict)
    for doc in docs:
        for span in doc.spans:
            weights[span.label][span.text] = max(weights[span.label].get(span.text, 0), doc.weight)
    mentions = {label: list(texts) for label, texts in weights.items()}
    totals = {label: list(accumulate(texts.values())) for label, texts in weights.items()}

    def draw(label: str) -> str:
        return mentions[label][bisect_left(totals[label], random.random() * totals[label][-1])]

    for doc in docs:
        swapped = random.random(len(doc.spans)) < rate
        if doc.candidates or not swapped.any():
            yield doc
            continue
        pieces, spans, read, written = [], [], 0, 0
        for span, swap in zip(doc.spans, swapped, strict=True):
            mention = draw(span.label) if swap else span.text
            start = written + span.start - read
            pieces += [doc.text[read : span.start], mention]
            spans.append(Span(start, start + len(mention), span.label, mention))
            read, written = span.end, start + len(mention)
        yield replace(doc, text="".join(pieces) + doc.text[read:], spans=spans, words=())
