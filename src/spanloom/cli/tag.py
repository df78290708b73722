import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import spanloom
from spanloom.cli.options import (
    UNLABELLED,
    Block,
    Dictionary,
    GivenSpans,
    Lossy,
    MinScore,
    Model,
    Reads,
    RulesFile,
    TaggingDevice,
    Threads,
    To,
    ToOffsets,
    list_files,
    overruled,
    pairs,
    reads_files,
)
from spanloom.curation.data import refuse_overwriting
from spanloom.errors import unknown
from spanloom.formats.registry import output_format
from spanloom.text.normalize import VALUE


@reads_files
def tag(
    model: Model,
    reads: Reads,
    inputs: Annotated[
        list[Path] | None, Argument(metavar="[INPUT]...", help="Files to tag. Default: standard input.")
    ] = None,
    text: Annotated[list[str] | None, Option(help="Tag this text instead of files. Repeatable.")] = None,
    output: Annotated[Path | None, Option("-o", "--output", help="Default: standard output.")] = None,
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
    normalize: Annotated[
        list[str] | None,
        Option(metavar="LABEL=KIND", help="Add the value of a label's spans, as money or date. Repeatable."),
    ] = None,
    threads: Threads = None,
    device: TaggingDevice = "cpu",
    lossy: Lossy = False,
    to_offsets: ToOffsets = "code-points",
) -> None:
    """Find the entities in text. A terminal gets it highlighted; a file or a pipe gets JSON Lines."""
    if text and inputs:
        raise spanloom.SpanloomError("give either --text or input files, not both.")
    if wide and not (output or to):
        to = "csv"
    if wide and output_format(output, to) not in ("xlsx", "csv", "tsv"):
        raise spanloom.SpanloomError(
            "--wide makes a sheet. Name an .xlsx, .csv or .tsv file, or pass --to csv."
        )
    kinds = pairs("--normalize", normalize, "LABEL=money or LABEL=date")
    typing = not (text or inputs) and sys.stdin.isatty()
    options = {"default_label": reads["default_label"] or "entity"} if given_spans else UNLABELLED
    records = text or spanloom.stream(inputs or "-", **reads | options)
    tagger = overruled(spanloom.load(model, threads, device=device), rules, dictionary, block, reads)
    if output:
        refuse_overwriting(output, (), filter(None, [*list_files(dictionary, block), rules]))
    for label in kinds:
        if label not in tagger.labels:
            raise unknown("label", label, tagger.labels)
    tagged = partial(tagger.tag_many, min_score=min_score, given_words=given_words, given_spans=given_spans)
    docs = (doc for line in _typed_lines() for doc in tagged([line])) if typing else tagged(records)
    if kinds:
        docs = spanloom.normalize(docs, kinds)
    if output or to or not sys.stdout.isatty():
        columns = tagger.labels if wide else None
        spanloom.write(
            docs, output or "-", to, lossy=lossy, offsets=to_offsets, wide=columns, review_below=review_below
        )
        return

    from rich.console import Console

    from spanloom.report.terminal import highlighted

    console = Console(soft_wrap=True)
    for doc in docs:
        console.print(highlighted(doc))
        for span in doc.spans:
            if span.meta.get(VALUE) is not None:
                print(f"  {span.text} = {span.meta[VALUE]}")


def _typed_lines() -> Iterator[str]:
    print("Type a text on each line. End with Ctrl-D, or on Windows with Ctrl-Z.", file=sys.stderr)
    return (line.rstrip("\r\n") for line in sys.stdin)
