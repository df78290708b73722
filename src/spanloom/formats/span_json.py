"""JSON with spans over characters (CMeEE) or over tokens (GENIA, FIGER), under the keys that corpora use."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from spanloom.errors import quote
from spanloom.formats import native
from spanloom.formats.json_records import Record, first_records, json_records
from spanloom.formats.reading import Reading
from spanloom.formats.spans import IMPOSSIBLE, Given, whole_number
from spanloom.formats.tokens import chosen_join, lay_out
from spanloom.text.doc import Doc, Word

_TEXTS = ("text", "sentence", "originalText")
_LISTS = ("entities", "entity_mentions", "mentions", "entity_list", "annotations", "labels", "label", "spans")
_PARTS = (
    ("start", "start_idx", "start_pos", "start_offset", "begin"),
    ("end", "end_idx", "end_pos", "end_offset"),
    ("label", "type", "entity_type", "label_type", "labels"),
    ("text", "entity", "mention"),
    ("score",),
)
_SAMPLE_RECORDS, _MOST_RECORDS = 200, 200_000  # those that have spans, and all


def recognise(reading: Reading) -> bool:
    return any(
        not ("text" in record and "spans" in record)
        and (key := _list_key(record))
        and any(isinstance(span, dict) and _given(span)[0].start is not None for span in record[key])
        for record in first_records(reading)
    ) or any(
        _tokens(record) and _list_key(record) and "text" not in record for record in first_records(reading)
    )


def read(reading: Reading) -> Iterator[Doc]:
    records = json_records(reading)
    sample = list(_sample(records))
    join = chosen_join(reading, [token for _, record in sample for token in _tokens(record)])
    inclusive = _has_inclusive_ends([record for _, record in sample])
    for line, record in chain(sample, records):
        key, tokens = _list_key(record), _tokens(record)
        given = [one for span in record.pop(key) for one in _given(span)] if key else None
        if text_key := next((key for key in _TEXTS if key in record), None):
            record["text"] = record.pop(text_key)
        if not isinstance(text := record.get("text"), str | None) or not _counts_tokens(text, tokens, given):
            if record.get("tokens") == []:
                record.setdefault("text", "")
            doc = native.to_doc(reading, line, record, given, inclusive)
        else:
            del record["tokens"]
            record["text"], words = lay_out(tokens, join, text)
            given = given and list(_in_characters(reading, line, record["text"], words, given))
            doc = native.to_doc(reading, line, record, given, exact=True)
            doc = replace(doc, words=words) if doc and max(map(len, tokens)) > 1 else doc
        if doc:
            yield doc


def _sample(records: Iterator[tuple[int, Record]]) -> Iterator[tuple[int, Record]]:
    telling = 0
    for total, (line, record) in enumerate(records, 1):
        yield line, record
        telling += bool((key := _list_key(record)) and record[key])
        if telling == _SAMPLE_RECORDS or total == _MOST_RECORDS:
            return


def _list_key(record: Record) -> str | None:
    keys = [key for key in _LISTS if isinstance(record.get(key), list)]
    return max(keys, key=lambda key: any(isinstance(span, dict) for span in record[key]), default=None)


def _tokens(record: Record) -> list[str]:
    tokens = record.get("tokens")
    fit = isinstance(tokens, list) and all(isinstance(token, str) and token for token in tokens)
    return record["tokens"] if fit else []


def _given(span: Any) -> list[Given]:
    """A mention with several labels is several spans."""
    if not isinstance(span, dict):
        return [native.given_span(span)]
    meta = dict(span)
    start, end, labels, quoted, score = (
        next((meta.pop(key) for key in keys if key in meta), None) for keys in _PARTS
    )
    meta = {key: value for key, value in meta.items() if key not in native.SPAN_KEYS}
    labels = labels if isinstance(labels, list) and labels else [labels]
    return [Given(start, end, label, quoted, score, meta) for label in labels]


def _counts_tokens(text: str | None, tokens: Sequence[str], given: Sequence[Given] | None) -> bool:
    """Beside both a text and its tokens, offsets count characters only if what they quote shows it."""
    if not tokens or not text:
        return bool(tokens)
    return not any(span.quoted and span.quoted == _at(text, span) for span in given or ())


def _at(text: str, span: Given, shift: int = 0) -> str | None:
    start, end = whole_number(span.start), whole_number(span.end)
    return None if start is None or end is None else text[start : end + shift]


def _has_inclusive_ends(records: Sequence[Record]) -> bool:
    """CMeEE's `end_idx` is inclusive in some releases and not in others. The quoted mentions tell which."""
    votes = 0
    for record in records:
        key, text = _list_key(record), record.get("text")
        for span in record[key] if key and isinstance(text, str) else ():
            if isinstance(span, dict) and "end_idx" in span and (given := _given(span)[0]).quoted:
                votes += (given.quoted == _at(str(text), given, 1)) - (given.quoted == _at(str(text), given))
    return votes > 0


def _in_characters(
    reading: Reading, line: int, text: str, words: Sequence[Word], given: Sequence[Given]
) -> Iterator[Given]:
    for span in given:
        name = f"span {span.start}..{span.end} {quote(span.label)}"
        first, stop = whole_number(span.start), whole_number(span.end)
        if first is None or stop is None:
            yield span  # to be reported with the other malformed spans
            continue
        stop += reading.options.inclusive_ends
        found = text[words[first].start : words[stop - 1].end] if 0 <= first < stop <= len(words) else None
        # A corpus quotes the mention as it was before it was split into tokens.
        quoted = "".join(str(span.quoted or "").split())
        if found and quoted in ("", "".join(found.split())):
            yield replace(span, start=words[first].start, end=words[stop - 1].end, quoted=None)
            continue
        longer = "".join(text[word.start : word.end] for word in words[max(first, 0) : stop + 1])
        fits = longer == quoted if quoted else first == stop < len(words)
        cause = f"its tokens are {quote(found)}, not {quote(span.quoted)}"
        reading.invalid(
            IMPOSSIBLE,
            line,
            f"{name}: {cause if found else f'it is no stretch of the {len(words)} tokens'}",
            "It fits if the end is inclusive: if so, pass --inclusive-ends." if fits else None,
        )
