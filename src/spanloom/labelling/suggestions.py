"""What the page shows on a text that nobody has accepted: suggested spans, and doubts about them."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from spanloom.formats.json.records import Record
from spanloom.labelling.records import key_of
from spanloom.tagging.tagger import Tagger
from spanloom.text.doc import offset_fault
from spanloom.text.drafts import notes_of

MIN_SCORE = 0.25  # a span that is less likely takes more work to put right than it saves
SURE = 0.8  # as in a sheet, which marks lower scores for review


@dataclass(frozen=True)
class Models:
    given: Tagger | None = None  # by the user
    trained: Tagger | None = None
    better_given: Collection[str] = ()  # the labels on which the trained one has yet to beat it

    def spans(self, text: str) -> list[Record]:
        given, trained = (
            tagger.tag(text, min_score=MIN_SCORE).spans if tagger else ()
            for tagger in (self.given, self.trained)
        )
        kept = [span.to_dict() for span in given if not self.trained or span.label in self.better_given]
        own = [span.to_dict() for span in trained if span.label not in self.better_given]
        return own + [span for span in kept if not any(_overlap(span, other) for other in own)]


def suggest(record: Record, predicted: Sequence[Record], labels: Collection[str]) -> tuple[list[Record], ...]:
    """The spans and the doubts. A record's own spans come first, and the model only adds to them."""
    spans, candidates, predicted = (
        [_shown(span) for span in part if span["label"] in labels]
        for part in (record["spans"], record.get("candidates", ()), predicted)
    )
    if "doubts" in (notes := notes_of(record)):
        return spans, list(_of_audit(record["text"], notes["doubts"], labels))
    doubts = [_doubt("unsure", span, None) for span in spans if span.get("score", 1) < SURE]
    doubts += [_doubt("candidate", None, span) for span in candidates]
    own, covers = spans.copy(), record.get("covers") if spans or notes.get("labelled_by") else ()
    known = {key_of(span) for span in (*own, *candidates)}
    for span in predicted:
        if key_of(span) in known:
            continue
        rival = next((other for other in own if _overlap(span, other)), None)
        if not rival and covers is not None and span["label"] not in covers:
            spans.append(span)
        elif span.get("score", 1) >= SURE:
            kind = "missed" if not rival else "type" if key_of(rival)[:2] == key_of(span)[:2] else "boundary"
            doubts.append(_doubt(kind, rival, span))
    return spans, doubts


def _of_audit(text: str, doubts: Any, labels: Collection[str]) -> Iterator[Record]:
    """In a sheet they are words, and in JSON Lines objects, which a user may have edited."""

    def fits(span: Any) -> bool:
        match span:
            case {"start": int(start), "end": int(end), "label": str(label)}:
                return label in labels and not offset_fault(text, start, end)
        return span is None

    for doubt in doubts if isinstance(doubts, list) else filter(None, re.split("; |；", str(doubts or ""))):
        match doubt:
            case str():
                yield _doubt("note", None, None) | {"note": doubt}
            case {"kind": str(), "given": given, "suggested": suggested} if fits(given) and fits(suggested):
                yield doubt


def _doubt(kind: str, given: Record | None, suggested: Record | None) -> Record:
    """Its fix is to put the `suggested` span in place of the `given` one."""
    return {"kind": kind, "given": given, "suggested": suggested}


def _shown(span: Record) -> Record:
    return {key: span[key] for key in ("start", "end", "label", "score") if span.get(key) is not None}


def _overlap(one: Record, other: Record) -> bool:
    return bool(one["start"] < other["end"] and other["start"] < one["end"])
