import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import spanloom
from spanloom.cli.options import (
    UNLABELLED,
    Language,
    Lossy,
    Page,
    Reads,
    Seed,
    Threads,
    To,
    read_companion,
    reads_files,
)
from spanloom.errors import count


@reads_files
def select(
    pool: Annotated[list[Path], Argument(metavar="POOL...", help="Files of text to pick from.")],
    reads: Reads,
    n: Annotated[int | None, Option("-n", metavar="N", help="How many texts to pick.")] = None,
    characters: Annotated[
        int | None, Option(metavar="N", help="How many characters to pick, so that length is no advantage.")
    ] = None,
    model: Annotated[
        Path | None,
        Option("--model", metavar="MODEL", help="Pick what it is unsure of. Default: pick for variety."),
    ] = None,
    labelled: Annotated[
        list[Path] | None, Option(metavar="FILE", help="What is labelled already. Repeatable.")
    ] = None,
    excerpt: Annotated[
        int, Option(metavar="N", help="Cut longer texts into excerpts of up to N characters.")
    ] = 250,
    output: Annotated[Path | None, Option("-o", "--output", help="Default: standard output.")] = None,
    to: To = None,
    lossy: Lossy = False,
    language: Language = "en",
    report: Page = None,
    seed: Seed = 0,
    threads: Threads = None,
) -> None:
    """Pick what to label next."""
    picks = spanloom.select(
        spanloom.stream(pool, **reads | UNLABELLED),
        n,
        output or "-",
        model=spanloom.load(model, threads) if model else None,
        characters=characters,
        labelled=[doc for path in labelled or () for doc in read_companion(path, pool[0], reads)],
        excerpt=excerpt,
        seed=seed,
        to=to,
        lossy=lossy,
        language=language,
        report=report,
    )
    size = count(sum(len(doc.text) for doc in picks), "character")
    print(f"Picked {count(len(picks), 'text')}, of {size}.", file=sys.stderr)
