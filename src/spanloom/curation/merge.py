"""Bringing reviewed records back into the data that they came from."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from spanloom.errors import SpanloomError, quote, unknown
from spanloom.metrics.agreement import Difference, differences, labelling
from spanloom.text.doc import OURS, Doc, place

KEYS = ("auto", "id", "text")


@dataclass(frozen=True)
class Merged:
    """What `merge` returns."""

    docs: Sequence[Doc]  # the data in its order, and then the added records
    changed: Sequence[Difference]  # each record as it was, and as it is now
    confirmed: int  # reviewed, and left as they were
    added: int
    unreviewed: int  # corrected records that hold no labelling, and were passed over
    conflicts: Sequence[str]  # none of which was applied

    def to_dict(self) -> dict[str, Any]:
        changed = [change.to_dict() for change in self.changed]
        return {key: value for key, value in vars(self).items() if key != "docs"} | {"changed": changed}


def merged(data: Sequence[Doc], corrected: Sequence[Doc], by: str) -> Merged:
    if by not in KEYS:
        raise unknown("key to merge by", by, KEYS)
    reviewed = [(place(doc, number), doc) for number, doc in enumerate(corrected) if doc.labelled]
    if not reviewed:
        raise SpanloomError("the corrected data holds no labelled record. Give the export of finished tasks.")
    index, conflicts = _Index(data), []
    versions: dict[int | str, list[tuple[str, Doc]]] = defaultdict(list)  # by number, or a new record's text
    for where, doc in reviewed:
        if isinstance(targets := index.targets(where, doc, by), str):
            conflicts.append(targets)
            continue
        homes: Sequence[int | str] = targets or [doc.text]
        for target in homes:
            versions[target].append((where, doc))

    docs, changed, confirmed = list(data), [], 0
    for target, each in versions.items():
        if clash := next(_clashes(each), None):
            conflicts.append(clash)
            continue
        result = data[target] if isinstance(target, int) else _new(each[0][1])
        for _, version in each:
            result = _corrected(result, version)
        if isinstance(target, str):
            docs.append(result)
        elif labelling(result) == labelling(data[target]):
            confirmed += 1
        else:
            docs[target] = result
            changed.append(differences(data[target], result, target))
    changed.sort(key=lambda change: change.number)
    unreviewed = len(corrected) - len(reviewed)
    return Merged(docs, changed, confirmed, len(docs) - len(data), unreviewed, list(dict.fromkeys(conflicts)))


class _Index:
    def __init__(self, data: Sequence[Doc]) -> None:
        self.data = data
        self.ids: dict[str | None, list[int]] = defaultdict(list)
        self.texts: dict[str, list[int]] = defaultdict(list)
        self.both: dict[tuple[str | None, str], list[int]] = defaultdict(list)
        for number, doc in enumerate(data):
            self.texts[doc.text].append(number)
            if (key := _id(doc)) is not None:
                self.ids[key].append(number)
                self.both[key, doc.text].append(number)

    def targets(self, where: str, doc: Doc, by: str) -> Sequence[int] | str:
        """The records that this one corrects, or a conflict. Tools renumber ids, and people edit texts."""
        key = None if by == "text" else _id(doc)
        if by == "id" and key is None:
            raise SpanloomError(f"{where} has no id. Merge with --by text.")
        if exact := self.both.get((key, doc.text)):
            return exact
        if by != "id" and doc.text in self.texts:
            return self.texts[doc.text]
        if not (numbers := self.ids.get(key)) or (by == "id" and len(numbers) == 1):
            return numbers or []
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


def _clashes(versions: Sequence[tuple[str, Doc]]) -> Iterator[str]:
    """Versions clash if they differ in their text, or on a label that both cover."""
    firsts: dict[Hashable, tuple[str, Doc]] = {}
    for where, doc in versions:
        firsts.setdefault(labelling(doc), (where, doc))
    distinct = list(firsts.values())
    for number, (where, doc) in enumerate(distinct):
        for other_place, other in distinct[:number]:
            classes = any(other.classes.get(name, value) != value for name, value in doc.classes.items())
            if doc.text != other.text or classes or differences(other, doc, 0).disputes:
                yield f"{other_place} and {where} label {quote(doc.text, 30)} differently. Keep one."


def _corrected(doc: Doc, version: Doc) -> Doc:
    """The version speaks for the labels that it covers. The record keeps its other spans, and its meta."""
    if version.text != doc.text:
        doc = replace(doc, text=version.text, spans=(), candidates=(), words=(), covers=())
    earlier = {span.key: span for span in doc.spans}
    kept = {key: span for key, span in earlier.items() if not _covers(version, span.label)}
    kept |= {span.key: earlier.get(span.key, replace(span, score=None, meta={})) for span in version.spans}
    doubted = [span for span in doc.candidates if not _covers(version, span.label)] + [*version.candidates]
    covers = None if doc.covers is None or version.covers is None else sorted({*doc.covers, *version.covers})
    return replace(
        doc,
        spans=list(kept.values()),
        candidates=list({span.key: span for span in doubted if span.key not in kept}.values()),
        covers=covers,
        classes={**doc.classes, **version.classes},
    )


def _covers(doc: Doc, label: str) -> bool:
    return doc.covers is None or label in doc.covers


def _new(doc: Doc) -> Doc:
    """Of our notes for the reviewer, only where an excerpt came from still holds."""
    meta: dict[str, Any] = {
        k: v for k, v in doc.meta.items() if not str(k).startswith(OURS) or "excerpt" in k
    }
    if isinstance(ours := doc.meta.get(OURS), Mapping) and "excerpt" in ours:
        meta[OURS] = {"excerpt": ours["excerpt"]}
    return replace(doc, spans=(), covers=(), meta=meta)
