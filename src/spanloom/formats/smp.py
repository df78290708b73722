"""SMP-ECDT's layout: `{"text": …, "domain": …, "intent": …, "slots": {name: value}}`, with no offsets."""

from collections.abc import Iterator
from typing import Any

from spanloom.errors import quote
from spanloom.formats import native
from spanloom.formats.json_records import first_records, json_records
from spanloom.formats.reading import Reading
from spanloom.formats.values import locate
from spanloom.text.doc import Doc

_CLASSES = ("domain", "intent")


def recognise(reading: Reading) -> bool:
    records = first_records(reading)
    return any(isinstance(record.get("slots"), dict) and "spans" not in record for record in records)


def read(reading: Reading) -> Iterator[Doc]:
    for line, record in json_records(reading):
        slots = record.pop("slots", None)
        values = _values({} if slots is None else slots)
        if classes := {key: record.pop(key) for key in _CLASSES if isinstance(record.get(key), str)}:
            record.setdefault("classes", classes)
        if values is None:
            shape = "{name: value} or {name: [value, …]}"
            reading.fault("bad record", line, f'"slots" must have the shape {shape}, not {quote(slots)}.')
        elif doc := native.to_doc(reading, line, record, None if slots is None else []):
            yield locate(reading, line, doc, values)


def _values(slots: Any) -> dict[str, list[str]] | None:
    if not isinstance(slots, dict):
        return None
    values = {}
    for name, given in slots.items():
        items = [item for item in (given if isinstance(given, list) else [given]) if item is not None]
        if not name.strip() or any(type(item) not in (str, int, float) for item in items):
            return None
        values[name.strip()] = [value for item in items if (value := str(item).strip())]
    return values
