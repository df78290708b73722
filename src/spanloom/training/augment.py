"""Making new records from old ones by swapping mentions, so that a model must read their context."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from spanloom.text.doc import Doc, Span


def swap_mentions(docs: Sequence[Doc], rate: float, random: np.random.Generator) -> Iterator[Doc]:
    """Each record, with about `rate` of its flat spans replaced by other mentions of the same label."""
    mentions = defaultdict(list)  # each counts once, so the rare ones are seen in more contexts
    for label, text in dict.fromkeys((span.label, span.text) for doc in docs for span in doc.spans):
        mentions[label].append(text)
    for doc in docs:
        swapped = random.random(len(doc.spans)) < rate
        if doc.candidates or not swapped.any():
            yield doc
            continue
        pieces, spans, read, written = [], [], 0, 0
        for span, swap in zip(doc.spans, swapped, strict=True):
            others = mentions[span.label]
            mention = others[random.integers(len(others))] if swap else span.text
            start = written + span.start - read
            pieces += [doc.text[read : span.start], mention]
            spans.append(Span(start, start + len(mention), span.label, mention))
            read, written = span.end, start + len(mention)
        yield Doc("".join(pieces) + doc.text[read:], spans, covers=doc.covers, weight=doc.weight)
