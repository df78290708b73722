"""Bringing reviewed records back into the data that they came from."""

import heapq
import json
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from spanloom.corpus.convert.convert import write
from spanloom.errors import SpanloomError, count, quote, some, unknown, warn
from spanloom.evaluation.agreement import Difference, difference_lines, differences, labelling_key
from spanloom.files import PathLike
from spanloom.formats.inputs import as_docs
from spanloom.formats.sheets.cells import SheetRow
from spanloom.guard import collecting_inputs, command, having_read
from spanloom.review.output import ReviewOutput, labels_of
from spanloom.text.doc import OURS, Doc, Span, place
from spanloom.text.drafts import after_review

KEYS = ("auto", "id", "text")
_SHOWN = f"{OURS}_labels"  # in a labelling tool's file: the labels that it was written with, as JSON


@dataclass(frozen=True)
class Merged:
    """What `merge` returns.

    Example:
        >>> merged = spanloom.merge(spanloom.read("train.jsonl"), spanloom.read("suspects.xlsx"))
        >>> len(merged.changed), merged.added, merged.conflicts
    """

    docs: Sequence[Doc]  # the data in its order, and then the added records
    changed: Sequence[Difference]  # each record as it was, and as it is now
    confirmed: int  # reviewed, and left as they were
    added: int
    unreviewed: int  # corrected records that hold no labelling, and were passed over
    conflicts: Sequence[str]  # none of which was applied

    def to_dict(self) -> dict[str, Any]:
        changed = [change.to_dict() for change in self.changed]
        return {key: value for key, value in vars(self).items() if key != "docs"} | {"changed": changed}


@command()
def merge(
    docs: Iterable[Doc],
    corrected: Iterable[Doc],
    output: PathLike | None = None,
    *,
    by: str = "auto",
    to: str | None = None,
    lossy: bool = False,
    language: str = "en",
) -> Merged:
    """Apply reviewed records to the data, and add those that are new.

    A record whose corrections conflict stays as it was. One whose labels were all reviewed is no longer a
    language model's draft, even if nothing in it was changed.

    Args:
        docs: The data.
        corrected: The reviewed records.
        output: A file for the result.
        by: Match records by "id", by "text", or with "auto" by both.
        to, lossy, language: The `format`, `lossy` and `language` of `write`.

    Example:
        >>> spanloom.merge(spanloom.read("train.jsonl"), spanloom.read("suspects.xlsx"), "merged.jsonl")
    """
    with collecting_inputs() as inputs:
        data, reviewed = list(as_docs(docs)), list(as_docs(corrected))
    ReviewOutput.checked(output, to, lossy, language=language)
    result = _merge(data, reviewed, by.lower())
    if output is not None:
        write(result.docs, output, to, lossy=lossy, language=language)
    return replace(result, docs=_Guarded(result.docs, inputs))


class _Guarded(list[Doc]):
    """Records that cannot be written over any file that went into them."""

    def __init__(self, docs: Iterable[Doc], inputs: Sequence[Path] = ()) -> None:
        super().__init__(docs)
        self.inputs = inputs

    def __iter__(self) -> Iterator[Doc]:
        return having_read(self.inputs, super().__iter__())


def merge_lines(merged: Merged, limit: int) -> Iterator[str]:
    yield from difference_lines(merged.changed[:limit])
    if len(merged.changed) > limit:
        yield f"… and {len(merged.changed) - limit:,} more, which --json lists"
    yield from (f"conflict: {conflict}" for conflict in merged.conflicts)
    yield (
        f"{len(merged.changed):,} changed, {merged.confirmed:,} confirmed, {merged.added:,} added, "
        f"{merged.unreviewed:,} not reviewed, {count(len(merged.conflicts), 'conflict')}."
    )


def _merge(data: Sequence[Doc], corrected: Sequence[Doc], by: str) -> Merged:
    if by not in KEYS:
        raise unknown("key to merge by", by, KEYS)
    reviewed = [_Correction(n, place(doc, n), doc) for n, doc in enumerate(corrected) if doc.labelled]
    if not reviewed:
        raise SpanloomError("the corrected data holds no labelled record. Give the export of finished tasks.")
    # Corrections are grouped by key, so that the time stays linear when a text has many copies.
    index, conflicts = _Index(data), []
    corrections: dict[_Key, dict[Hashable, _Correction]] = defaultdict(dict)  # the first with each labelling
    for correction in reviewed:
        if isinstance(key := index.key(correction.where, correction.doc, by), str):
            conflicts.append(key)
        elif unplaced := _unplaced(correction.doc, index.labels(key)):
            conflicts.append(
                f"{correction.where} lists {unplaced}, which has no certain place in its text. Copy it from "
                "the text, and write VALUE#2 for the second of several."
            )
        else:
            corrections[key].setdefault(labelling_key(correction.doc), correction)
    keys: dict[int | str, list[_Key]] = defaultdict(list)  # by a record's number, or a new record's text
    for key in corrections:
        targets: Sequence[int | str] = index.numbers.get(key) or [key.text or ""]
        for target in targets:
            keys[target].append(key)

    def corrections_of(keys: Iterable[_Key]) -> Iterator[_Correction]:
        return heapq.merge(*(corrections[key].values() for key in keys))

    first_conflict = cache(lambda *keys: next(_conflicts(corrections_of(keys)), None))
    labels = _all_labels(data, corrected)
    unseen = _unseen_labels(corrected, {label for key in corrections for label in index.labels(key)})
    docs, changed, confirmed = list(data), [], 0
    for target, its_keys in keys.items():
        if conflict := first_conflict(*its_keys):
            conflicts.append(conflict)
            continue
        each = [correction.doc for correction in corrections_of(its_keys)]
        result = data[target] if isinstance(target, int) else _new_record(each[0])
        for doc in each:
            result = _corrected(result, doc, unseen)
        if isinstance(target, str):
            complete = labels is not None and result.covers and labels <= set(result.covers)
            docs.append(replace(result, covers=None) if complete else result)
        elif labelling_key(result) == labelling_key(data[target]):
            docs[target] = after_review(data[target], data[target], each)
            confirmed += 1
        else:
            docs[target] = after_review(data[target], result, each)
            changed.append(differences(data[target], result, target))
    changed.sort(key=lambda change: change.number)
    unreviewed = len(corrected) - len(reviewed)
    return Merged(docs, changed, confirmed, len(docs) - len(data), unreviewed, list(dict.fromkeys(conflicts)))


class _Correction(NamedTuple):
    """A corrected record."""

    number: int
    where: str
    doc: Doc


class _Key(NamedTuple):
    """What a corrected record is matched by: its id, its text or both. With `new`, it matches nothing."""

    id: str | None = None
    text: str | None = None
    new: bool = False


class _Index:
    def __init__(self, data: Sequence[Doc]) -> None:
        self.data = data
        self.labels = cache(lambda key: {s.label for n in self.numbers.get(key, ()) for s in data[n].spans})
        self.numbers: dict[_Key, list[int]] = defaultdict(list)
        for number, doc in enumerate(data):
            self.numbers[_Key(text=doc.text)].append(number)
            if (key := _id(doc)) is not None:
                self.numbers[_Key(key)].append(number)
                self.numbers[_Key(key, doc.text)].append(number)

    def key(self, where: str, doc: Doc, by: str) -> _Key | str:
        """The key of the records that `doc` corrects, or a message about a conflict.

        The id alone is trusted only on request, since labelling tools renumber records.
        """
        key = None if by == "text" else _id(doc)
        if by == "id" and key is None:
            raise SpanloomError(f"{where} has no id. Merge with --by text.")
        if _Key(key, doc.text) in self.numbers:
            return _Key(key, doc.text)
        if by != "id" and _Key(text=doc.text) in self.numbers:
            return _Key(text=doc.text)
        if not (numbers := self.numbers.get(_Key(key))):
            return _Key(text=doc.text, new=True)
        if by == "id" and len(numbers) == 1:
            return _Key(key)
        other = place(self.data[numbers[0]], numbers[0])
        if by == "id":
            return (
                f"{where} has a new text, and its id {key} is that of {len(numbers)} records, first {other}."
            )
        return (
            f"{where} has the id {key} of {other}, but another text. If the text was edited, merge with "
            "--by id; if the record is new, with --by text."
        )


def _id(doc: Doc) -> str | None:
    """A sheet gives back 7 as "7", or as 7.0."""
    value = next((value for key, value in doc.meta.items() if str(key).strip().lower() == "id"), None)
    return (
        None
        if value in (None, "")
        else str(int(value) if isinstance(value, float) and value % 1 == 0 else value)
    )


def _conflicts(corrections: Iterable[_Correction]) -> Iterator[str]:
    """Two corrections conflict if they differ in their text, or on a label that both cover."""
    earlier: list[tuple[str, Doc]] = []
    for _, where, doc in corrections:
        for other_place, other in earlier:
            classes = any(other.classes.get(name, value) != value for name, value in doc.classes.items())
            if doc.text != other.text or classes or differences(other, doc, 0).disputes:
                yield f"{other_place} and {where} label {quote(doc.text, 30)} differently. Keep one."
        earlier.append((where, doc))


def _unplaced(correction: Doc, labels: Collection[str]) -> str:
    """The values, of these labels, that leave it unknown which spans the person meant to keep."""
    values = correction.source.unplaced if correction.source else ()
    return ", ".join(f"the {label} {quote(value)}" for label, value in values if label in labels)


def _unseen_labels(corrected: Sequence[Doc], labels: set[str]) -> set[str]:
    """Those of the data's labels that a reviewer who started from a model's spans was never shown."""
    shown = {
        label for doc in corrected if isinstance(doc.source, SheetRow) for label in doc.source.sheet.predicted
    }
    notes = {str(doc.meta[_SHOWN]) for doc in corrected if _SHOWN in doc.meta}
    spans = [span for doc in corrected for span in doc.spans]
    from_model = shown or notes or any(span.score is not None for span in spans)
    if not from_model or all(doc.covers is not None for doc in corrected):
        return set()
    shown |= {
        label for label in labels if any(json.dumps(label, ensure_ascii=False) in note for note in notes)
    }
    if unseen := labels - shown - set(labels_of(corrected)):
        warn(f"kept the spans of {some(sorted(unseen))}: the reviewed records have no such label anywhere.")
    return unseen


def _corrected(doc: Doc, correction: Doc, unseen: Collection[str]) -> Doc:
    """Replace the spans of the labels that the correction covers. Other spans and `meta` are kept."""

    def stays(span: Span) -> bool:
        return span.label in unseen or (correction.covers is not None and span.label not in correction.covers)

    if correction.text != doc.text:
        others = list(filter(stays, doc.spans))
        moved = list(_realigned(others, doc.text, correction.text)) if others else []
        doc = replace(doc, text=correction.text, spans=moved, candidates=(), words=(), covers=())
    earlier = {span.key: span for span in doc.spans}
    kept = {key: span for key, span in earlier.items() if stays(span)}
    kept |= {span.key: earlier.get(span.key, replace(span, score=None, meta={})) for span in correction.spans}
    doubted = [*filter(stays, doc.candidates), *correction.candidates]
    covers = (
        None if doc.covers is None or correction.covers is None else sorted({*doc.covers, *correction.covers})
    )
    return replace(
        doc,
        spans=list(kept.values()),
        candidates=list({span.key: span for span in doubted if span.key not in kept}.values()),
        covers=covers,
        classes={**doc.classes, **correction.classes},
    )


def _realigned(spans: Iterable[Span], old: str, new: str) -> Iterator[Span]:
    """The spans whose own characters an edit left alone, at their places in the new text."""
    blocks = SequenceMatcher(None, old, new).get_matching_blocks()
    for span in spans:
        block = blocks[max(bisect_right(blocks, span.start, key=lambda block: block.a) - 1, 0)]
        if block.a <= span.start and span.end <= block.a + block.size:
            yield replace(span, start=span.start + block.b - block.a, end=span.end + block.b - block.a)


def _all_labels(data: Sequence[Doc], corrected: Sequence[Doc]) -> set[str] | None:
    """What a new record must cover to be fully labelled; `None` if the data names what it covers."""
    if not data or any(doc.covers for doc in data):
        return None
    return {span.label for doc in (*data, *corrected) for span in doc.spans}


def _new_record(doc: Doc) -> Doc:
    """An unlabelled copy without the notes for the reviewer, except for where an excerpt came from."""
    meta: dict[str, Any] = {
        k: v for k, v in doc.meta.items() if not str(k).startswith(OURS) or "excerpt" in k
    }
    if isinstance(ours := doc.meta.get(OURS), Mapping) and "excerpt" in ours:
        meta[OURS] = {"excerpt": ours["excerpt"]}
    return replace(doc, spans=(), covers=(), meta=meta, calibrated=True)
