"""The notes that make a record a language model's draft, which no person has reviewed."""

import json
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import replace
from typing import Any

from spanloom.text.doc import OURS, Doc, Span, noted

_DRAFT_NOTES = ("labelled_by", "checksums", "unanswered")
# A sheet for review has a column for each note. Any other sheet has them all in one, as JSON.
_DRAFT_COLUMNS = {f"{OURS}_{name}" for name in _DRAFT_NOTES}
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


def after_review(draft: Doc, result: Doc, reviews: Sequence[Doc]) -> Doc:
    """The `result` of reviewing a record. It stays a draft if nobody looked at one of the draft's labels."""
    labels = {*(draft.covers or ()), *(span.label for span in draft.spans)}
    unread = labels.difference(*(labels if review.covers is None else review.covers for review in reviews))
    return noted(result, checksums=_checksums(result)) if unread and is_draft(draft) else as_reviewed(result)


def is_draft(doc: Doc) -> bool:
    """Whether the record names the language model that labelled it."""
    return "labelled_by" in _notes(doc)


def notes_of(fields: Mapping[str, Any]) -> dict[str, Any]:
    """What our commands noted in a record or its `meta`, as we wrote it or as a sheet gives it back."""
    prefix = f"{OURS}_"
    notes = {key.removeprefix(prefix): value for key, value in fields.items() if str(key).startswith(prefix)}
    for key in _NOTE_KEYS:
        if isinstance(its := _parsed(fields.get(key)), dict):
            notes |= its
    return notes


def _notes(doc: Doc) -> dict[str, Any]:
    notes = notes_of(doc.meta)
    return {name: notes[name] for name in _DRAFT_NOTES if notes.get(name) not in (None, "")}


def _parsed(value: object) -> object:
    with suppress(ValueError):
        return json.loads(value) if isinstance(value, str) else value
    return None


def _checksums(doc: Doc) -> dict[str, str]:
    places: dict[str, list[int]] = defaultdict(list)
    for span in doc.spans:
        places[span.label] += [int(span.start), int(span.end)]
    return {label: f"{zlib.crc32(str(offsets).encode()):x}" for label, offsets in places.items()}


def is_edited(doc: Doc, labels: Set[str]) -> bool:
    """If one of the draft's labels is nowhere in the data, --rename made the difference, and not a person."""
    drafted = _parsed(_notes(doc).get("checksums"))
    return isinstance(drafted, dict) and drafted != _checksums(doc) and drafted.keys() <= labels


def answered_parts(doc: Doc, covers: Sequence[str] | None) -> Iterator[Doc]:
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
