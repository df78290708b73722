"""Distant supervision: learning from word lists' matches, and from a language model's drafts."""

from collections.abc import Sequence

from spanloom.text.doc import Doc, Span, is_matched
from spanloom.text.drafts import answered_parts, as_reviewed, is_draft, is_edited
from spanloom.text.overlaps import Layout, assign_to_heads


def without_superseded(docs: Sequence[Doc]) -> list[Doc]:
    """Drop each matched record or draft whose text a person has also labelled.

    A draft that was edited becomes a person's record. Any other loses the stretches that got no answer.
    """
    labels = {span.label for doc in docs for span in doc.spans}
    docs = [as_reviewed(doc) if is_edited(doc, labels) else doc for doc in docs]
    corrected = {doc.text for doc in docs if doc.covers is None and not is_draft(doc)}
    drafted = {span.label for doc in docs if is_draft(doc) for span in doc.spans}
    covers = None if drafted == labels else sorted(drafted)
    kept = (doc for doc in docs if not (_is_automatic(doc) and doc.text in corrected))
    return [part for doc in kept for part in answered_parts(doc, covers)]


def repeat_corrected(docs: Sequence[Doc], repeats: int) -> Sequence[Doc]:
    """Repeat the records that a person labelled, though never until they outnumber the others."""
    automatic = list(map(_is_automatic, docs))
    if (repeats := min(repeats, sum(automatic) // max(automatic.count(False), 1))) <= 1:
        return docs
    return [doc for doc, once in zip(docs, automatic, strict=True) for _ in range(1 if once else repeats)]


def add_non_overlapping(spans: Sequence[Span], added: Sequence[Span], layout: Layout) -> list[Span]:
    """`spans`, with each of `added` that overlaps none of them in its own head."""
    kept = list(spans)
    old_by_head, new_by_head = (assign_to_heads(each, layout.scopes)[0] for each in (spans, added))
    for old, new in zip(old_by_head, new_by_head, strict=True):
        taken = {offset for span in old for offset in range(span.start, span.end)}
        kept += [span for span in new if taken.isdisjoint(range(span.start, span.end))]
    return kept


def _is_automatic(doc: Doc) -> bool:
    return is_matched(doc) or is_draft(doc)
