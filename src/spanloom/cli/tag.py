import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import spanloom
from spanloom.cli.options import (
    KINDS,
    UNLABELLED,
    Block,
    Dictionary,
    GivenSpans,
    Language,
    Lossy,
    MinScore,
    Model,
    Normalize,
    Reads,
    RulesFile,
    TaggingDevice,
    Threads,
    To,
    ToOffsets,
    listed,
    pairs,
    reads_files,
    with_rule_options,
)
from spanloom.errors import check_known, count, quote
from spanloom.formats.io import stream_with_headers
from spanloom.formats.registry import output_format
from spanloom.formats.writing import missing_labels
from spanloom.rules.values.fields import described
from spanloom.rules.values.reference import Reference, day_in


@reads_files
def tag(
    model: Model,
    reads: Reads,
    inputs: Annotated[
        list[Path] | None, Argument(metavar="[INPUT]...", help="Files to tag. Default: standard input.")
    ] = None,
    text: Annotated[list[str] | None, Option(help="Tag this text instead of files. Repeatable.")] = None,
    target: Annotated[
        str | None,
        Option(
            "-o",
            "--output",
            metavar="PATH",
            help="A file, or FOLDER/ for one for each input. Default: standard output.",
        ),
    ] = None,
    to: To = None,
    min_score: MinScore = 0.0,
    dictionary: Dictionary = None,
    rules: RulesFile = None,
    block: Block = None,
    given_words: Annotated[
        bool, Option("--given-words", help="Keep the input's words, and choose only their labels.")
    ] = False,
    given_spans: GivenSpans = False,
    wide: Annotated[
        bool, Option("--wide", help="Write a sheet with a column for each label, not a row for each span.")
    ] = False,
    review_below: Annotated[
        float, Option(metavar="P", help="With --wide or in HTML, mark what has a probability under P.")
    ] = 0.8,
    require: Annotated[
        list[str] | None,
        Option(metavar="LABEL,...", help="Mark the records that lack one of these for review."),
    ] = None,
    normalize: Normalize = None,
    reference_date: Annotated[
        str | None, Option(metavar="DATE", help="Count 昨天 and 3月5日 from this day, or from today.")
    ] = None,
    reference_column: Annotated[
        str | None, Option(metavar="NAME", help="Count them from each record's day in this column.")
    ] = None,
    threads: Threads = None,
    device: TaggingDevice = "cpu",
    ray: Annotated[
        str | None,
        Option(metavar="[ADDRESS]", help="Share the files out on Ray: a local one, or the one there."),
    ] = None,
    lossy: Lossy = False,
    language: Language = "en",
    to_offsets: ToOffsets = None,
) -> None:
    """Find the entities in text. A terminal gets it highlighted; a file or a pipe gets JSON Lines."""
    output = Path(target) if target else None
    each = bool(
        ray or (target and to != "brat" and (target.endswith(("/", os.sep)) or Path(target).is_dir()))
    )
    if each and not (inputs and output):
        raise spanloom.SpanloomError(
            "a job over files needs both the files and a folder: INPUT... -o FOLDER/."
        )
    if text and inputs:
        raise spanloom.SpanloomError("give either --text or input files, not both.")
    if wide and not to and (each or not output):
        to = "csv"
    if wide and output_format(output, to) not in ("xlsx", "csv", "tsv"):
        raise spanloom.SpanloomError(
            "--wide makes a sheet. Name an .xlsx, .csv or .tsv file, or pass --to csv."
        )
    kinds = pairs("--normalize", normalize, KINDS)
    reference = _reference(reference_date, reference_column, kinds)
    required = [label for labels in require or () for label in listed(labels)]
    typing = not (text or inputs) and sys.stdin.isatty()
    options = {"default_label": reads["default_label"] or "entity"} if given_spans else UNLABELLED
    records = text or (stream_with_headers if output or to else spanloom.stream)(
        inputs or "-", **reads | options
    )
    tagger = with_rule_options(spanloom.load(model, threads, device=device), rules, dictionary, block, reads)
    check_known("label", [*kinds, *required], tagger.labels)
    tagging: dict[str, Any] = {"min_score": min_score, "given_words": given_words, "given_spans": given_spans}
    writing: dict[str, Any] = {"lossy": lossy, "offsets": to_offsets, "review_below": review_below}
    writing |= {"wide": _column_order(tagger) if wide else None, "language": language}
    writing |= {"require": required} if required else {}
    if each and inputs and output:
        job = {
            "tagging": tagging,
            "writing": writing,
            "normalize": kinds,
            "reference": reference,
            **reads | options,
        }
        say = partial(print, file=sys.stderr)
        done = spanloom.tag_files(
            tagger, inputs, output, to=to, ray=ray, processes=threads, progress=say, **job
        )
        files = count(len(done.outputs) - done.skipped, "file")
        skipped = f", and skipped {done.skipped:,} that were done" * bool(done.skipped)
        say(f"Tagged {count(done.records, 'record')} in {files}{skipped}.")
        return
    docs = (
        (doc for line in _typed_lines() for doc in tagger.tag_many([line], **tagging))
        if typing
        else tagger.tag_many(records, **tagging)
    )
    if kinds:
        docs = spanloom.normalize(docs, kinds, reference)
    if output or to or not sys.stdout.isatty():
        spanloom.write(docs, output or "-", to, **writing)
    else:
        _show(docs, required)


def _column_order(tagger: "spanloom.Tagger") -> list[str]:
    """Labels that rules build on others come first, since they leave few spans to those."""
    built = {label for layer in tagger.pipeline.layers for each in layer.builders for label in each.labels}
    return sorted(tagger.labels, key=lambda label: label not in built)


def _reference(day: str | None, column: str | None, kinds: Mapping[str, str]) -> Reference:
    if day is not None and column is not None:
        raise spanloom.SpanloomError("give either --reference-date or --reference-column, not both.")
    if (day or column) and "date" not in map(str.lower, kinds.values()):
        raise spanloom.SpanloomError("a reference is for the values of dates. Add --normalize LABEL=date.")
    if day is None:
        return column
    if not (reference := date.today() if day.lower() in ("today", "今天") else day_in(day)):
        raise spanloom.SpanloomError(
            f"--reference-date takes a day such as 2024-03-10, or today, not {quote(day)}."
        )
    return reference


def _show(docs: Iterator[spanloom.Doc], required: Sequence[str]) -> None:
    from rich.console import Console

    from spanloom.views.terminal import highlighted

    console = Console(soft_wrap=True)
    for doc in docs:
        console.print(highlighted(doc))
        for span in doc.spans:
            if value := described(span):
                print(f"  {span.text} = {value}")
        for label in missing_labels(doc, required):
            print(f"  to review: no {label}")


def _typed_lines() -> Iterator[str]:
    print("Type a text on each line. End with Ctrl-D, or on Windows with Ctrl-Z.", file=sys.stderr)
    return (line.rstrip("\r\n") for line in sys.stdin)
