"""Records as JSON has them: which of their parts a program made, and what is left once a person accepts."""

from collections.abc import Iterable, Sequence

from spanloom.formats.json.records import Record, dump
from spanloom.text.doc import OURS, Doc, Span
from spanloom.text.drafts import notes_of

SpanKey = tuple[int, int, str]

HELD_OUT = "held_out"


def encoded(record: Record) -> bytes:
    """A line of JSON Lines. A lone surrogate is written as an escape."""
    return dump(record).encode("utf-8", "backslashreplace")


def key_of(span: Record) -> SpanKey:
    return span["start"], span["end"], span["label"]


def as_doc(record: Record) -> Doc:
    """What training reads in a record."""
    spans = [Span(*key_of(span), span.get("text", "")) for span in record["spans"]]
    return Doc(record["text"], spans, covers=record.get("covers"), weight=record.get("weight", 1.0))


def is_unreviewed(record: Record) -> bool:
    """Whether a program labelled it, or nobody did."""
    return (
        record.get("covers") == []
        or bool(notes_of(record).get("labelled_by"))
        or any(span.get("score") is not None for span in record["spans"])
    )


def accepted(
    record: Record, spans: Iterable[SpanKey], covers: Sequence[str] | None, held_out: bool
) -> Record:
    """The record with a person's spans. The user's own fields stay, and a program's guesses go."""
    notes, text = notes_of(record), record["text"]
    dropped = {"covers", "candidates"}
    dropped |= {"weight"} if notes.get("labelled_by") else set()
    dropped |= {"classes"} if "class_scores" in notes else set()
    kept = {key: value for key, value in record.items() if key not in dropped and not key.startswith(OURS)}
    fields = {
        key_of(span): {key: value for key, value in span.items() if key not in ("score", OURS)}
        for span in record["spans"]
    }
    kept["spans"] = [
        Span(*key, text[key[0] : key[1]]).to_dict() | fields.get(key, {}) for key in sorted(set(spans))
    ]
    ours = {"excerpt": notes["excerpt"]} if notes.get("excerpt") else {}
    ours |= {HELD_OUT: True} if held_out else {}
    return kept | ({} if covers is None else {"covers": list(covers)}) | ({OURS: ours} if ours else {})
