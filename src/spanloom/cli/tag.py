import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import spanloom
from spanloom.cli.options import Lossy, MinScore, Reads, Threads, To, ToOffsets, reads_files


@reads_files
def tag(
    model: Annotated[Path, Argument(metavar="MODEL", help="A model folder.")],
    reads: Reads,
    inputs: Annotated[
        list[Path] | None, Argument(metavar="[INPUT]...", help="Files to tag. Default: standard input.")
    ] = None,
    text: Annotated[list[str] | None, Option(help="Tag this text instead of files. Repeatable.")] = None,
    output: Annotated[Path | None, Option("-o", "--output", help="Default: standard output.")] = None,
    to: To = None,
    min_score: MinScore = 0.0,
    threads: Threads = None,
    lossy: Lossy = False,
    to_offsets: ToOffsets = "code-points",
) -> None:
    """Find the entities in text. A terminal gets it highlighted; a file or a pipe gets JSON Lines."""
    if text and inputs:
        raise spanloom.SpanloomError("give either --text or input files, not both.")
    records = text or spanloom.stream(inputs or "-", **reads)
    docs = spanloom.load(model, threads).tag_many(records, min_score=min_score)
    if output or to or not sys.stdout.isatty():
        spanloom.write(docs, output or "-", to, lossy=lossy, offsets=to_offsets)
        return

    from rich.console import Console

    from spanloom.report.terminal import highlighted

    console = Console(soft_wrap=True)
    for doc in docs:
        console.print(highlighted(doc))
