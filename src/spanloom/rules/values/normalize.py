"""The value that a span stands for: an amount, a day or a time. A value is right or empty."""

import re
from bisect import bisect
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import date

from spanloom.errors import check_known, quote, unknown
from spanloom.rules.cues import DITTO
from spanloom.rules.values.amounts import read_money
from spanloom.rules.values.dates import read_date, read_time, still_holds
from spanloom.rules.values.fields import FIELDS, VALUE, Fields, Mention
from spanloom.rules.values.reference import Reference, with_references
from spanloom.text.characters import trim
from spanloom.text.doc import Doc, Span

_LONGEST = 100  # characters; no amount or date is longer
_BEFORE, _AFTER = 300, 32  # characters read on either side; a table states its unit well before its figures
_NOTE = 24  # characters; the most in a note such as 新台币（下同）

_Reader = Callable[[Mention], Fields]
_READERS: dict[str, _Reader] = {"money": read_money, "date": read_date, "time": read_time}


def normalize(docs: Iterable[Doc], kinds: Mapping[str, str], reference: Reference = None) -> Iterator[Doc]:
    """Add `meta["value"]` to the spans of amounts, dates and times, lazily.

    The value is a number of yuan, an ISO date or an ISO time. It is `None` if the span is ambiguous, or if
    the text around it casts doubt: the 1000元 of 800-1000元 and the 100元 of 美金100元 have none. Other
    currencies, ranges, months and a date's time of day get the keys that docs/reference/rules.md lists.

    Args:
        docs: Tagged records.
        kinds: The kind of value for each label: "money", "date" or "time".
        reference: The day from which 昨天 and 3月5日 are counted: a date, a datetime, or the key of `meta`
            that has each record's own. Without one, only a whole date gets a value.

    >>> doc = Doc("昨天花了三百元", [Span(0, 2, "日期"), Span(4, 7, "金额")])
    >>> (doc,) = normalize([doc], {"日期": "date", "金额": "money"}, date(2024, 3, 1))
    >>> [span.meta["value"] for span in doc.spans]
    ['2024-02-29', 300]
    """
    if isinstance(docs, Doc):
        raise TypeError("normalize takes several Docs, such as a list.")
    check_kinds(kinds, kinds)
    readers = {label: _READERS[kind.lower()] for label, kind in kinds.items()}
    return (
        replace(doc, spans=list(_valued(doc, readers, day)))
        for doc, day in with_references(map(_checked, docs), reference)
    )


def check_kinds(kinds: Mapping[str, str], labels: Collection[str]) -> None:
    check_known("label", kinds, labels)
    for kind in kinds.values():
        if kind.lower() not in _READERS:
            raise unknown("kind of value", kind, _READERS)


def _checked(doc: Doc) -> Doc:
    if not isinstance(doc, Doc):
        raise TypeError(f"only Docs can be normalized, not {quote(doc)}")
    return doc


def _valued(doc: Doc, readers: Mapping[str, _Reader], reference: date | None) -> Iterator[Span]:
    text, dittos = doc.text, [match.end() for match in re.finditer(DITTO, doc.text)]
    last: tuple[date, Mention, int] | None = None  # the previous date, if it had a value, and its end
    for span in doc.spans:
        if not (reader := readers.get(span.label)):
            yield span
            continue
        start, end = trim(text, span.start, span.end)
        mention = Mention(_before(text, start, dittos), text[start:end], text[end : end + _AFTER], reference)
        if reader is read_date and reference and last and still_holds(last[1], text[last[2] : start]):
            mention = mention._replace(previous=last[0])
        fields = reader(mention) if end - start <= _LONGEST else {}
        if reader is read_date and fields.keys() != {"time"}:
            day = fields.get(VALUE) or fields.get("to")
            last = (date.fromisoformat(str(day)), mention, end) if day else None
        stale = FIELDS if VALUE in span.meta else ()
        kept = {key: value for key, value in span.meta.items() if key not in stale}
        yield replace(span, meta=kept | {VALUE: None} | fields)


def _before(text: str, start: int, dittos: list[int]) -> str:
    """The text before a span, led by the last note such as 新台币（下同）, however far back that is."""
    near = max(0, start - _BEFORE)
    earlier = bisect(dittos, near + _NOTE)
    if near == 0 or earlier == 0:
        return text[near:start]
    end = dittos[earlier - 1]
    return f"{text[max(0, end - _NOTE) : end]}。{text[max(near, end) : start]}"
