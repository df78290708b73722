"""Distant supervision: learning from word lists' matches, and from a language model's drafts."""

import json
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import replace
from typing import Any

from spanloom.metrics.discoveries import discoveries
from spanloom.model.config import Config
from spanloom.text.doc import OURS, Doc, Span, is_matched, noted
from spanloom.text.overlaps import Layout, assign_to_heads
from spanloom.training.settings import with_raised_coverage

_DRAFT_NOTES = ("labelled_by", "checksums", "unanswered")
# A sheet for review has a column for each note. Any other sheet has them all in one, as JSON.
_DRAFT_COLUMNS = {f"{OURS}_{name}": name for name in _DRAFT_NOTES}
_NOTE_KEYS = (OURS, f"{OURS} (meta)")


def as_draft(doc: Doc, model: str, unanswered: Sequence[tuple[int, int, str]] = ()) -> Doc:
    """The record with notes of the model that labelled it, and of the stretches that it did not, and why.

    The checksums show a later correction, in whatever tool it is made.
    """
    gaps = {"unanswered": list(map(list, unanswered))} if unanswered else {}
    return noted(as_reviewed(doc), labelled_by=model, checksums=_checksums(doc), **gaps)


def as_reviewed(doc: Doc) -> Doc:
    """The record without the notes that make it a draft."""
    if not _notes(doc):
        return doc
    meta = {key: value for key, value in doc.meta.items() if key not in _DRAFT_COLUMNS}
    for key in filter(meta.get, _NOTE_KEYS):
        if isinstance(its := _parsed(meta[key]), dict):
            rest = {name: value for name, value in its.items() if name not in _DRAFT_NOTES}
            meta[key] = rest if isinstance(meta[key], dict) else json.dumps(rest, ensure_ascii=False)
            if not rest:
                del meta[key]
    return replace(doc, meta=meta)


def is_draft(doc: Doc) -> bool:
    """Whether the record names the language model that labelled it."""
    return "labelled_by" in _notes(doc)


def without_superseded(docs: Sequence[Doc]) -> list[Doc]:
    """Drop each matched record or draft whose text a person has also labelled.

    A draft that was edited becomes a person's record. Any other loses the stretches that got no answer.
    """
    labels = {span.label for doc in docs for span in doc.spans}
    docs = [as_reviewed(doc) if _is_edited(doc, labels) else doc for doc in docs]
    corrected = {doc.text for doc in docs if doc.covers is None and not is_draft(doc)}
    drafted = {span.label for doc in docs if is_draft(doc) for span in doc.spans}
    covers = None if drafted == labels else sorted(drafted)
    kept = (doc for doc in docs if not (_is_automatic(doc) and doc.text in corrected))
    return [part for doc in kept for part in _answered_parts(doc, covers)]


def repeat_corrected(docs: Sequence[Doc], repeats: int) -> Sequence[Doc]:
    """Repeat the records that a person labelled, though never until they outnumber the others."""
    automatic = list(map(_is_automatic, docs))
    if (repeats := min(repeats, sum(automatic) // max(automatic.count(False), 1))) <= 1:
        return docs
    return [doc for doc, once in zip(docs, automatic, strict=True) for _ in range(1 if once else repeats)]


def pseudo_labelled(
    config: Config, docs: Sequence[Doc], predicted: Iterable[Doc], layout: Layout
) -> tuple[Config, list[Doc]]:
    """The config and records for a round of self-training.

    Matched records gain the confident, frequent entities of `predicted` that displace no span of theirs.
    """
    predictions = [
        prediction.spans if is_matched(doc) else () for doc, prediction in zip(docs, predicted, strict=True)
    ]
    all_spans = (span for spans in predictions for span in spans)
    trusted = {(each.text, each.label) for each in discoveries(all_spans, config.min_score, config.min_count)}

    def extended(doc: Doc, spans: Sequence[Span]) -> Doc:
        added = [Span(*span.key) for span in spans if (span.text, span.label) in trusted]
        if not (added := [span for span in added if span.key not in {given.key for given in doc.spans}]):
            return doc
        return replace(doc, spans=add_non_overlapping(doc.spans, added, layout))

    extended_docs = list(map(extended, docs, predictions))
    before, after = (sum(len(doc.spans) for doc in each if is_matched(doc)) for each in (docs, extended_docs))
    return with_raised_coverage(config, before, after), extended_docs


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


def _notes(doc: Doc) -> dict[str, Any]:
    """A draft's notes, from its `meta` as we wrote it or as a sheet gives it back."""
    notes = {name: doc.meta.get(column) for column, name in _DRAFT_COLUMNS.items()}
    for key in _NOTE_KEYS:
        if isinstance(its := _parsed(doc.meta.get(key)), dict):
            notes |= {name: its[name] for name in _DRAFT_NOTES if name in its}
    return {name: value for name, value in notes.items() if value not in (None, "")}


def _parsed(value: object) -> object:
    with suppress(ValueError):
        return json.loads(value) if isinstance(value, str) else value
    return None


def _checksums(doc: Doc) -> dict[str, str]:
    places: dict[str, list[int]] = defaultdict(list)
    for span in doc.spans:
        places[span.label] += [int(span.start), int(span.end)]
    return {label: f"{zlib.crc32(str(offsets).encode()):x}" for label, offsets in places.items()}


def _is_edited(doc: Doc, labels: Set[str]) -> bool:
    """If one of the draft's labels is nowhere in the data, --rename made the difference, and not a person."""
    drafted = _parsed(_notes(doc).get("checksums"))
    return isinstance(drafted, dict) and drafted != _checksums(doc) and drafted.keys() <= labels


def _answered_parts(doc: Doc, covers: Sequence[str] | None) -> Iterator[Doc]:
    """A draft with gaps covers no label, but between them it is as complete as any."""

    def within(spans: Iterable[Span], start: int, end: int) -> list[Span]:
        inside = (span for span in spans if start <= span.start and span.end <= end)
        return [Span(span.start - start, span.end - start, span.label) for span in inside]

    if not (is_draft(doc) and isinstance(gaps := _parsed(_notes(doc).get("unanswered")), list)):
        yield doc
        return
    edges = [0, *(edge for gap in gaps for edge in gap[:2]), len(doc.text)]
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        end = max([end, *(span.end for span in doc.spans if start <= span.start < end)])
        if doc.text[start:end].strip():
            spans, candidates = (within(each, start, end) for each in (doc.spans, doc.candidates))
            part = replace(doc, text=doc.text[start:end], spans=spans, candidates=candidates, words=())
            yield as_draft(replace(part, covers=covers), _notes(doc)["labelled_by"])
