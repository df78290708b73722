"""`Doc` and `Span`: the caller's untouched text, and labelled stretches of it."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from itertools import pairwise
from operator import attrgetter
from pathlib import Path
from typing import Any

from spanloom.errors import SpanloomError, quote

OURS = "spanloom"  # the key in `meta` for whatever our own commands add
DOC_KEYS = ("text", "spans", "covers", "candidates", "words", "classes", "weight")
SPAN_KEYS = ("start", "end", "label", "text", "score")


@dataclass(frozen=True, slots=True)
class Span:
    """A labelled stretch of a text.

    Attributes:
        start: The offset of its first character, in code points.
        end: The offset just after its last character.
        label: What it is, such as "PER".
        text: Its characters. A `Doc` fills this in, or checks it if it is given.
        score: The probability that a predicted span is right.
        meta: Anything else that is known of it.

    >>> Doc("闻澈在青崖镇", [Span(3, 6, "LOC")]).spans[0].text
    '青崖镇'
    """

    start: int
    end: int
    label: str
    text: str = ""
    score: float | None = None
    _: KW_ONLY
    meta: Mapping[str, Any] = field(default_factory=dict, hash=False, repr=False)

    @property
    def key(self) -> tuple[int, int, str]:
        """What must agree for two spans of one text to be the same entity."""
        return self.start, self.end, self.label

    def to_dict(self) -> dict[str, Any]:
        """Its fields, with those of its `meta` beside them."""
        record = {"start": int(self.start), "end": int(self.end), "label": self.label, "text": self.text}
        return record | ({} if self.score is None else {"score": self.score}) | _apart(self.meta, SPAN_KEYS)


@dataclass(frozen=True, slots=True)
class Word:
    """A word whose boundaries came with the data, with any features, such as its part of speech.

    >>> Doc("我爱北京", words=[Word(0, 1), Word(1, 2), Word(2, 4, ("ns",))]).words[2]
    Word(start=2, end=4, features=('ns',))
    """

    start: int
    end: int
    features: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Source:
    """The file and line that a record was read from, for messages.

    >>> print(Source("train.jsonl", 3))
    train.jsonl, line 3
    """

    file: str
    line: int
    _: KW_ONLY
    path: Path | None = field(default=None, compare=False, repr=False)  # absolute, for the guard on outputs
    format: str = field(default="", compare=False, repr=False)  # the file's
    # The label and text of each value that the record listed, but that has no certain place in its text.
    unplaced: tuple[tuple[str, str], ...] = field(default=(), compare=False, repr=False)
    header_only: bool = field(default=False, compare=False, repr=False)  # see `is_record`

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}"


@dataclass(frozen=True, slots=True)
class Doc:
    """A text and its spans. The spans are checked against the text, and sorted by start, end and label.

    Attributes:
        text: The text, which spanloom never alters.
        spans: Its labelled spans. They may overlap.
        meta: The caller's own data, which is carried along.
        covers: The labels for which `spans` is complete. `None` means all of them.
        candidates: Spans that may or may not be right.
        words: Its words, if the data gives them.
        classes: Labels of the whole text, such as `{"intent": "book"}`.
        weight: How much the record counts in training.
        source: Where it was read from. This is neither compared nor stored.
        calibrated: False if its spans' scores are not known to be probabilities. This is not compared.

    >>> doc = Doc("闻澈在青崖镇", [Span(3, 6, "LOC"), Span(0, 2, "PER")], meta={"id": 7})
    >>> [(span.text, span.label) for span in doc.spans]
    [('闻澈', 'PER'), ('青崖镇', 'LOC')]
    """

    text: str
    spans: Sequence[Span] = ()
    meta: Mapping[str, Any] = field(default_factory=dict, hash=False)
    _: KW_ONLY
    covers: Sequence[str] | None = None
    candidates: Sequence[Span] = ()
    words: Sequence[Word] = ()
    classes: Mapping[str, str] = field(default_factory=dict, hash=False)
    weight: float = 1.0
    source: Source | None = field(default=None, compare=False)
    calibrated: bool = field(default=True, compare=False)

    def __post_init__(self) -> None:
        if not isinstance(self.text, str):
            raise TypeError(f"a Doc's text must be a string, not {quote(self.text)}")
        if isinstance(self.covers, str):
            raise TypeError(f"covers must be a list of labels, such as [{self.covers!r}]")
        if not 0 <= self.weight < math.inf:
            raise SpanloomError(f"weight must be a number from 0 up, not {self.weight}")
        for word in self.words:
            if fault := offset_fault(self.text, word.start, word.end):
                raise SpanloomError(f"word {word.start}..{word.end}: {fault}")
        object.__setattr__(self, "spans", _bind(self.text, self.spans))
        object.__setattr__(self, "candidates", _bind(self.text, self.candidates))
        object.__setattr__(self, "words", tuple(self.words))
        if self.covers is not None:
            object.__setattr__(self, "covers", tuple(self.covers))

    def __repr__(self) -> str:
        given = (f", {name}={value!r}" for name, value in self.extras().items())
        meta = f", meta={self.meta!r}" if self.meta else ""
        return f"Doc({self.text!r}, spans={list(self.spans)!r}{meta}{''.join(given)})"

    def extras(self) -> dict[str, Any]:
        """The optional fields that differ from their defaults."""
        given: dict[str, Any] = {} if self.covers is None else {"covers": self.covers}
        given |= {
            name: value for name in ("candidates", "words", "classes") if (value := getattr(self, name))
        }
        return given if self.weight == 1 else given | {"weight": self.weight}

    def _repr_html_(self) -> str:
        from spanloom.text.notebook import as_html  # which imports this module

        return as_html(self)

    def to_dict(self) -> dict[str, Any]:
        """The record as a line of JSON Lines has it: its `meta`, its text and its spans.

        >>> Doc("闻澈在青崖镇", [Span(0, 2, "PER")], meta={"id": 7}).to_dict()
        {'id': 7, 'text': '闻澈在青崖镇', 'spans': [{'start': 0, 'end': 2, 'label': 'PER', 'text': '闻澈'}]}
        """
        record = _apart(self.meta, DOC_KEYS) | {"text": self.text, "spans": [s.to_dict() for s in self.spans]}
        record |= self.extras()
        if self.candidates:
            record["candidates"] = [span.to_dict() for span in self.candidates]
        if self.words:
            record["words"] = [
                {"start": int(word.start), "end": int(word.end)}
                | ({"features": word.features} if word.features else {})
                for word in self.words
            ]
        return record

    @property
    def labelled(self) -> bool:
        """Whether the record says anything about entities, be it only that there are none."""
        return bool(self.spans) or self.covers != ()


def is_record(doc: Doc) -> bool:
    """False for the blank that carries the columns of a table with no rows from its reader to a writer."""
    return not (doc.source and doc.source.header_only)


def check_texts(texts: object) -> None:
    """Refuse what can be iterated over but would give no texts: characters, keys or column headings."""
    if hasattr(type(texts), "columns") or getattr(texts, "ndim", 1) != 1:
        raise TypeError('expected several texts, not a table. Pass its column of texts, as in frame["text"].')
    if isinstance(texts, Mapping):
        raise TypeError(
            "expected several texts, not a mapping. Pass its .values(), or the list under one key."
        )
    if isinstance(texts, str | bytes | bytearray | os.PathLike | Doc):
        raise TypeError(
            f"expected several texts, such as a list, not {quote(texts)}. "
            "Put one text in a list; for a file's texts, use spanloom.stream."
        )


def text_of(item: object, index: int) -> str:
    """The text of a string or a `Doc` that is one of several."""
    if isinstance(item, str):
        return item
    if isinstance(item, Doc):
        return item.text
    remedy = (
        "Decode it." if isinstance(item, bytes) else 'For a column of a table, use .fillna("").astype(str).'
    )
    raise TypeError(f"the item at index {index} is {item!r:.60}, not a string or a Doc. {remedy}")


def is_matched(doc: Doc) -> bool:
    """Whether a record covers no label, as when word lists labelled it. These are the "matched" records."""
    return doc.covers == ()


def has_matches(docs: Iterable[Doc]) -> bool:
    """Whether any matched record has spans. Then one without spans is evidence too, and not unlabelled."""
    return any(is_matched(doc) and doc.spans for doc in docs)


def offset_fault(text: str, start: int, end: int, quoted: str = "") -> str | None:
    """Why these offsets cannot be a span of `text` that reads `quoted`; `None` if they can."""
    if start < 0:
        return f"negative start {start}"
    if end > len(text):
        return f"end {end} is beyond the text's length {len(text)}"
    if end <= start:
        return "empty span" if end == start else f"end {end} is before start {start}"
    if quoted and quoted != text[start:end]:
        return f"the text at {start}..{end} is {quote(text[start:end])}, not {quote(quoted)}"
    return None


def flatten(spans: Iterable[Span]) -> list[Span]:
    """The spans that remain when each overlap is won by the longest, then the earliest."""
    spans, kept = sorted(spans, key=_ORDER), []
    if all(span.end <= following.start for span, following in pairwise(spans)):
        return spans
    taken: set[int] = set()
    for span in sorted(spans, key=lambda span: (span.start - span.end, span.start, span.label)):
        # Whatever is taken is at least as long, so it would hold one of this span's ends.
        if span.start not in taken and span.end - 1 not in taken:
            taken.update(range(span.start, span.end))
            kept.append(span)
    return sorted(kept, key=_ORDER)


def note(span: Span, name: str) -> str | None:
    """A string that spanloom has put in a span's `meta`, such as its "source" or its "domain"."""
    ours = span.meta.get(OURS)
    return ours[name] if isinstance(ours, dict) and isinstance(ours.get(name), str) else None


def noted(doc: Doc, **notes: object) -> Doc:
    """The record with these notes added to spanloom's part of its `meta`."""
    ours = doc.meta[OURS] if isinstance(doc.meta.get(OURS), dict) else {}
    return replace(doc, meta={**doc.meta, OURS: ours | notes})


def place(doc: Doc, index: int) -> str:
    """How a message names a record: by file and line if it has them, else by its place in the list."""
    return str(doc.source) if doc.source else f"record {index + 1}"


_ORDER = attrgetter("start", "end", "label")


def _apart(meta: Mapping[str, Any], reserved: Iterable[str]) -> dict[str, Any]:
    if meta and (clashes := [key for key in reserved if key in meta]):
        raise SpanloomError(f"meta has the key {clashes[0]!r}, which the format keeps for itself. Rename it.")
    return dict(meta)


def _bind(text: str, spans: Iterable[Span]) -> tuple[Span, ...]:
    if not spans:
        return ()
    bound = []
    for span in spans:
        if not isinstance(span, Span):
            raise TypeError(f"expected a Span(start, end, label), not {quote(span)}")
        if not isinstance(span.label, str) or not span.label:
            raise SpanloomError(f"span {span.start}..{span.end}: {span.label!r} is not a label")
        if fault := offset_fault(text, span.start, span.end, span.text):
            raise SpanloomError(f"span {span.start}..{span.end} {span.label}: {fault}")
        bound.append(span if span.text else replace(span, text=text[span.start : span.end]))
    return tuple(sorted(bound, key=_ORDER))
