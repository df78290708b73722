"""Label Studio's JSON: whole tasks, or the flat rows of its JSON-MIN export."""

import sys
from collections.abc import Iterable, Iterator
from itertools import chain, count, starmap
from typing import Any

from spanloom.errors import quote
from spanloom.formats.json import native
from spanloom.formats.json.records import Record, dump, first_records, json_records
from spanloom.formats.json.wrappers import has_siblings
from spanloom.formats.reading import Reading
from spanloom.formats.sampling import peek
from spanloom.formats.spans import RawSpan, whole_number
from spanloom.formats.tools.annotations import Annotation, best_annotations
from spanloom.formats.writing import Writing
from spanloom.text.doc import Doc, is_matched
from spanloom.text.drafts import is_draft

_EXPORT_KEYS = ("id", "annotation_id", "annotator", "created_at", "updated_at", "lead_time")
_SAMPLE_RECORDS = 1000  # how far ahead the writer looks for a score


def recognise(reading: Reading) -> bool:
    records = [] if reading.options.names_json_keys else first_records(reading)
    return not any(map(has_siblings, records)) and any(
        (_is_task(record) and "text" not in record) or any(map(is_regions, record.values()))
        for record in records
        if not native.has_own_spans(record) and "tokens" not in record
    )


def read(reading: Reading) -> Iterator[Doc]:
    for line, record in last_annotations(reading, json_records(reading)):
        if doc := (_task_doc if _is_task(record) else row_doc)(reading, line, record):
            yield doc


def write(docs: Iterable[Doc], writing: Writing) -> None:
    """Spans from a model or a word list are written as predictions, and all others as annotations."""
    first, docs = peek(docs, _SAMPLE_RECORDS)
    predicted = any(span.score is not None for doc in first for span in doc.spans)
    with writing.open() as file:
        file.write("[")
        for index, doc in enumerate(docs):
            if any(span.meta for span in doc.spans):
                writing.omit("span meta")
            data = native.to_record(doc, writing.offsets)
            result = [_result(number, span) for number, span in enumerate(data.pop("spans"), 1)]
            key = "predictions" if predicted or is_matched(doc) or is_draft(doc) else "annotations"
            if not doc.labelled:  # the key would still be there after a person had labelled the text
                del data["covers"]
            task = {"data": data} | ({key: [{"result": result}]} if doc.labelled else {})
            file.write(("," if index else "") + "\n" + dump(task).rstrip())
        file.write("\n]\n")


def is_regions(value: Any) -> bool:
    return isinstance(value, list) and any(
        isinstance(region, dict) and "start" in region and "labels" in region for region in value
    )


def last_annotations(reading: Reading, rows: Iterable[tuple[int, Record]]) -> Iterator[tuple[int, Record]]:
    """A flat export has a row for each annotation, and does not say which is the ground truth."""

    def annotation(line: int, row: Record) -> Annotation:
        named, number = dict(row), whole_number(row.get("annotation_id"))
        _name_text(reading, named)
        task = [row["id"], named.get("text")] if number and row.get("id") not in (None, "") else next(others)
        return Annotation(ascii(task), min(abs(number or 0), sys.maxsize), str(number), [line, row])

    rows, others = iter(rows), count()
    for line, row in rows:
        if "annotation_id" not in row:
            yield line, row
            continue
        for (at, last), several in best_annotations(starmap(annotation, chain([(line, row)], rows))):
            if several:
                reading.note("several annotations", at, "a task has several annotations: the last was read")
            yield at, last


def row_doc(reading: Reading, line: int, row: Record) -> Doc | None:
    """A row that was annotated but has no regions has no entities."""
    regions = [region for key in list(row) if is_regions(row[key]) for region in row.pop(key)]
    _name_text(reading, row)
    given = [span for region in regions for span in _given(region, row.get("text"))]
    if annotated := regions or row.get("annotation_id"):
        native.mark_reviewed(row)
    return native.to_doc(reading, line, row, given if annotated else None)


def _is_task(record: Record) -> bool:
    return isinstance(record.get("data"), dict)


def _task_doc(reading: Reading, line: int, task: Record) -> Doc | None:
    record = ({"id": task["id"]} if "id" in task else {}) | task["data"]
    _name_text(reading, record)
    # In an export, predictions are guesses that nobody has accepted. A file to import has nothing else.
    key = next((key for key in ("annotations", "completions") if key in task), "predictions")
    annotations, guesses = _annotations(task.get(key)), _annotations(task.get("predictions"))
    if annotations is None or guesses is None:
        shape = '[{"result": [{"value": {…}}]}]'
        reading.fault("bad record", line, f"annotations and predictions must have the shape {shape}.")
        return None
    if not annotations:
        results = guesses[-1]["result"] if guesses else []
        if candidates := _spans(reading, line, results, dict(record)):
            record["candidates"] = [[span.start, span.end, span.label, span.quoted] for span in candidates]
        return native.to_doc(reading, line, record)
    if len(annotations) > 1:
        note = "a task has several annotations: its ground truth, or else the last, was read"
        reading.note("several annotations", line, note)
    chosen = next((each for each in annotations if each.get("ground_truth")), annotations[-1])
    is_export = guesses or chosen.keys() != {"result"} or "id" in task  # and not a file to import
    if key != "predictions" and is_export:
        native.mark_reviewed(record)
    return native.to_doc(reading, line, record, _spans(reading, line, chosen["result"], record))


def _annotations(value: Any) -> list[Record] | None:
    """Those that were not skipped; `None` for another shape. An export may list predictions by id alone."""
    if not isinstance(value, list | None):
        return None
    annotations = [annotation for annotation in value or () if not isinstance(annotation, int)]
    for annotation in annotations:
        results = annotation.get("result") if isinstance(annotation, dict) else None
        if not isinstance(results, list) or not all(isinstance(result, dict) for result in results):
            return None
    return [annotation for annotation in annotations if not annotation.get("was_cancelled")]


def _spans(reading: Reading, line: int, results: list[Record], record: Record) -> list[RawSpan]:
    """Choices for the whole text go to the record's classes."""
    given: list[RawSpan] = []
    for result in results:
        match result.get("value"):
            case {"labels": _}:
                given += _given({"score": result.get("score"), **result["value"]}, record.get("text"))
            case {"choices": [choice], **rest} if not rest and isinstance(record.get("classes", {}), dict):
                record["classes"] = record.get("classes", {}) | {str(result.get("from_name")): str(choice)}
            case _:
                kind = quote(result.get("type"))
                reading.note("unread annotation", line, f"left out results of type {kind}")
    return given


def _given(region: Any, text: Any) -> list[RawSpan]:
    if not isinstance(region, dict):
        return [RawSpan(None, None, region)]
    quoted, labels = region.get("text"), region.get("labels")
    if isinstance(quoted, str) and isinstance(text, str) and "\\n" in quoted and quoted not in text:
        quoted = quoted.replace("\\n", "\n")  # the editor escapes a line break within a region
    return [
        RawSpan(region.get("start"), region.get("end"), label, quoted, region.get("score"))
        for label in (labels if isinstance(labels, list) and labels else [labels])
    ]


def _name_text(reading: Reading, record: Record) -> None:
    """Each project names the key of its texts."""
    named = [key for key in record if key.strip().lower() == (reading.options.text_column or "text").lower()]
    others = [key for key, value in record.items() if isinstance(value, str) and key not in _EXPORT_KEYS]
    if keys := named or (others if len(others) == 1 and not reading.options.text_column else []):
        record["text"] = record.pop(keys[0])


def _result(number: int, span: Record) -> Record:
    value = {"start": span["start"], "end": span["end"], "text": span["text"], "labels": [span["label"]]}
    result = {"id": f"r{number}", "from_name": "label", "to_name": "text", "type": "labels", "value": value}
    return result | ({"score": span["score"]} if "score" in span else {})
