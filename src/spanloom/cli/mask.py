from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import spanloom
from spanloom.cli.options import (
    Block,
    Dictionary,
    Language,
    Lossy,
    Reads,
    RulesFile,
    Threads,
    To,
    listed,
    reads_files,
    with_rule_options,
)
from spanloom.corpus.mask import THRESHOLD
from spanloom.formats.io import stream_with_headers


@reads_files
def mask(
    reads: Reads,
    inputs: Annotated[
        list[Path] | None, Argument(metavar="[INPUT]...", help="Files to mask. Default: standard input.")
    ] = None,
    text: Annotated[list[str] | None, Option(help="Mask this text instead of files. Repeatable.")] = None,
    output: Annotated[
        str,
        Option(
            "-o",
            "--output",
            metavar="PATH",
            help="A file, or FOLDER/ for one for each input. Default: standard output.",
            show_default=False,
        ),
    ] = "-",
    to: To = None,
    model: Annotated[Path, Option(metavar="MODEL", help="The tagger that finds the names.")] = Path("zh"),
    labels: Annotated[
        list[str] | None,
        Option(
            metavar="LABEL,...", help="What to hide. Default: PER, LOC, PHONE, ID, CARD, EMAIL and PLATE."
        ),
    ] = None,
    style: Annotated[str, Option(metavar="NAME", help="placeholder, stars or invented.")] = "placeholder",
    threshold: Annotated[
        float, Option(metavar="P", help="Hide each character with this probability of being in a name.")
    ] = THRESHOLD,
    unchecked: Annotated[
        str,
        Option(metavar="NAME,...", help="Columns that the model need not read, such as a serial number's."),
    ] = "",
    report: Annotated[
        Path | None,
        Option(metavar="FILE.html", help="Also write a page of what was hidden and nearly hidden."),
    ] = None,
    dictionary: Dictionary = None,
    rules: RulesFile = None,
    block: Block = None,
    threads: Threads = None,
    lossy: Lossy = False,
    language: Language = "en",
) -> None:
    """Hide names, places and numbers, so that text can be shared. Labelled data keeps its labels."""
    if text and inputs:
        raise spanloom.SpanloomError("give either --text or input files, not both.")
    spanloom.mask(
        text or stream_with_headers(inputs or "-", **reads | {"keep_columns": True}),
        output,
        model=with_rule_options(spanloom.load(model, threads), rules, dictionary, block, reads),
        labels=None if labels is None else [label for given in labels for label in listed(given)],
        style=style,
        threshold=threshold,
        unchecked=listed(unchecked),
        to=to,
        lossy=lossy,
        language=language,
        report=report,
    )
