"""Reading and writing files of any format."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from spanloom.errors import SpanloomError, count, quote, some, warn
from spanloom.files import PathLike
from spanloom.formats.options import ReadOptions
from spanloom.formats.paths import Paths, input_files, with_guarded_sources
from spanloom.formats.reading import STANDARD_STREAM, Reading
from spanloom.formats.registry import READERS, WRITERS, input_format, output_format
from spanloom.formats.sheets.cells import FORMATS as SHEETS
from spanloom.formats.tasks import for_task
from spanloom.formats.writing import Writing, missing_labels
from spanloom.guard import command
from spanloom.text.doc import Doc, Span, is_record, noted

_UNCALIBRATED = "spanloom_uncalibrated"  # in JSON Lines, true where `Doc.calibrated` is false


def read(paths: Paths, **options: Any) -> list[Doc]:
    """The records of one or more files.

    Args:
        paths: A file, a folder, a glob pattern, or a list of these. "-" is standard input.
        **options: The reading options of docs/reference/formats.md, such as `format`, `rename` and
            `text_column`. By default each file's format and encoding are recognised from its content.

    Example:
        >>> docs = spanloom.read("claims.xlsx", text_column="事由", label_columns=["金额"])
    """
    return list(stream(paths, **options))


def stream(paths: Paths, **options: Any) -> Iterator[Doc]:
    """Like `read`, with the same arguments, but one record at a time, for files larger than memory.

    Example:
        >>> entities = sum(len(doc.spans) for doc in spanloom.stream("corpus/*.jsonl"))
    """
    return (doc for doc in stream_with_headers(paths, **options) if is_record(doc))


def stream_with_headers(paths: Paths, **options: Any) -> Iterator[Doc]:
    """For records on their way to a writer: a table with no rows gives a blank, so that its columns last."""
    chosen = ReadOptions.of(options)
    return read_files([Reading(path, chosen) for path in input_files(paths)], chosen, blanks=True)


@command()
def write(
    docs: Iterable[Doc],
    path: PathLike,
    format: str | None = None,
    *,
    lossy: bool = False,
    language: str = "en",
) -> None:
    """Write records as data. The public `write` has more options, and writes pages too."""
    write_as(docs, writing_to(path, format, lossy=lossy, language=language))


def writing_to(path: PathLike, format: str | None, **options: Any) -> Writing:
    target = None if str(path) == STANDARD_STREAM else Path(path)
    return Writing(target, output_format(target, format), **options)


def write_as(docs: Iterable[Doc], writing: Writing) -> None:
    if writing.format not in WRITERS:
        raise SpanloomError("a page cannot be read back as data. Choose a format such as jsonl.")
    if writing.require and writing.format not in ("jsonl", *SHEETS):
        raise SpanloomError(
            f"{writing.format} has no place for --require's marks. Write a sheet or JSON Lines."
        )
    docs = map(writing.note_hidden, with_guarded_sources(map(_checked, docs)))
    if writing.format not in (*SHEETS, "parquet"):
        docs = filter(is_record, docs)
    if writing.format == "jsonl":
        docs = (_with_marks(doc, writing) for doc in docs)
    WRITERS[writing.format](docs, writing)
    writing.finish()


def read_files(
    readings: Sequence[Reading], options: ReadOptions, quiet: bool = False, blanks: bool = False
) -> Iterator[Doc]:
    """The files' records, with the options applied that all formats share."""
    notes: Counter[str] = Counter()
    for reading in readings:
        reading.format = input_format(reading)
        docs = map(_without_mark, READERS[reading.format].read(reading))
        for doc in filter(None, (for_task(reading, doc) for doc in docs)) if options.task else docs:
            if options.rename or options.covers is not None:
                reading.labels.update(span.label for span in doc.spans)
                doc = _relabelled(doc, options)
            yield doc
        if blanks and reading.blank:
            yield reading.blank
        reading.finish(notes)
    for note, files in notes.items():
        if files > 1:
            warn(f"likewise in {count(files - 1, 'more file')}: {note}.")
    if not quiet:
        warn_of_absent_labels(readings, options)


def warn_of_absent_labels(readings: Iterable[Reading], options: ReadOptions) -> None:
    """Warn of any label that an option names and none of the files has. Call it after reading them."""
    seen = {label for reading in readings for label in reading.labels}
    renamed = {options.rename.get(label, label) for label in seen}
    for option, asked, found in ("--rename", options.rename, seen), ("--covers", options.covers, renamed):
        if missing := [label for label in asked or () if label not in found]:
            warn(f"{option} names {some(missing)}, but the data's labels are: {some(sorted(found), 30)}.")


def _relabelled(doc: Doc, options: ReadOptions) -> Doc:
    """Renaming comes first. A record's own `covers` can only be narrowed by the option."""

    def renamed(spans: Iterable[Span]) -> list[Span]:
        changed = (replace(span, label=options.rename.get(span.label, span.label)) for span in spans)
        return list({span.key: span for span in changed}.values())

    covers = doc.covers and list(dict.fromkeys(options.rename.get(label, label) for label in doc.covers))
    if options.covers is not None:
        covers = [label for label in options.covers if covers is None or label in covers]
    return replace(doc, spans=renamed(doc.spans), candidates=renamed(doc.candidates), covers=covers)


def _with_marks(doc: Doc, writing: Writing) -> Doc:
    doc = noted(doc, missing=missing) if (missing := missing_labels(doc, writing.require)) else doc
    return doc if doc.calibrated else replace(doc, meta={**doc.meta, _UNCALIBRATED: True})


def _without_mark(doc: Doc) -> Doc:
    if _UNCALIBRATED not in doc.meta:
        return doc
    meta = dict(doc.meta)
    return replace(doc, calibrated=not meta.pop(_UNCALIBRATED), meta=meta)


def _checked(doc: Doc) -> Doc:
    if not isinstance(doc, Doc):
        raise TypeError(f"only Docs can be written, not {quote(doc)}")
    return doc
