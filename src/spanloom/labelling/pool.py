"""The texts to label: each once, in random order, and with long ones cut into excerpts."""

import json
import random
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain

from spanloom.errors import SpanloomError
from spanloom.formats.json.records import Record
from spanloom.labelling.records import encoded
from spanloom.review.select.select import EXCERPT, excerpt_of
from spanloom.text.doc import Doc, place
from spanloom.text.drafts import notes_of
from spanloom.text.excerpts import excerpts

HELD_OUT_EVERY = 5
MAX_REVIEWED_LENGTH = 20_000
MAX_TEXTS = 5_000_000
_FOR_REVIEW = {"suspicion", "labelled_by"}  # the notes of `audit` and of a language model


class Pool:
    """One thread may `read` while others use what it has read so far."""

    def __init__(self, excerpt: int = EXCERPT, seed: int = 0) -> None:
        self._excerpt, self._random = excerpt, random.Random(seed)
        self._records: dict[str, bytes | None] = {}  # by text; `None` for a bare text, to save memory
        self.ranked: list[str] = []  # by `audit` or `select`, in their order
        self.reserved: list[str] = []  # for measuring, so the model never chooses among them
        self.choosable: list[str] = []
        self.labels: dict[str, None] = {}  # that someone, or some program, has looked for
        self.copies = 0
        self.reading = False
        self.error: str | None = None  # which ended the reading early

    def __len__(self) -> int:
        return len(self._records)

    def __contains__(self, text: str) -> bool:
        return text in self._records

    def texts(self) -> Iterable[str]:
        return chain(self.ranked, self.choosable, self.reserved)

    def record(self, text: str) -> Record:
        stored = self._records[text]
        record: Record = json.loads(stored) if stored else {"text": text, "spans": [], "covers": []}
        return record

    def read(self, docs: Iterable[Doc]) -> None:
        for index, doc in enumerate(docs):
            if len(self._records) >= MAX_TEXTS:
                raise SpanloomError(f"the pool has over {MAX_TEXTS:,} texts. Give a sample of it.")
            if len(doc.text) <= self._excerpt:
                self._add(doc)
            elif not (doc.spans or doc.candidates or notes_of(doc.meta).keys() & _FOR_REVIEW):
                for start, end in excerpts(doc.text, self._excerpt):
                    self._add(excerpt_of(doc, start, end, labelled=False))
            elif len(doc.text) <= MAX_REVIEWED_LENGTH:  # it stays whole, so that `merge` finds it again
                self._add(doc)
            else:
                raise SpanloomError(
                    f"{place(doc, index)} has {len(doc.text):,} characters, and a text with spans may have "
                    f"{MAX_REVIEWED_LENGTH:,}. Cut such texts before they are labelled."
                )

    def _add(self, doc: Doc) -> None:
        if (text := doc.text) in self._records:
            self.copies += 1
            return
        if not text.strip():
            return
        self._records[text] = None
        self.labels |= dict.fromkeys(doc.covers or ())
        if doc.meta or doc.covers or doc.spans or doc.candidates or doc.words or doc.classes:
            self._records[text] = encoded(record := doc.to_dict())
            self.labels |= dict.fromkeys(span.label for span in (*doc.spans, *doc.candidates))
            if not (notes := notes_of(record)).keys().isdisjoint(("suspicion", "rank")):
                self.labels |= dict.fromkeys(_suggested_labels(notes.get("doubts")))
                self.ranked.append(text)
                return
        texts = self.reserved if is_reserved(text) else self.choosable
        texts.append(text)
        other = int(self._random.random() * len(texts))  # Fisher and Yates's shuffle, a step at a time
        texts[-1], texts[other] = texts[other], text


def _suggested_labels(doubts: object) -> Iterator[str]:
    for doubt in doubts if isinstance(doubts, list) else ():
        match doubt:
            case {"suggested": {"label": str(label)}}:
                yield label


def is_reserved(text: str) -> bool:
    """It depends on the text alone, and so holds from one run to the next."""
    return zlib.crc32(text.encode("utf-8", "replace")) % HELD_OUT_EVERY == 0
