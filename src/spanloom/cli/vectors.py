import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import spanloom
from spanloom.cli.options import Reads, Seed, reads_files
from spanloom.errors import count


@reads_files
def vectors(
    raw: Annotated[list[Path], Argument(metavar="RAW...", help="Files of text. Any labels are ignored.")],
    output: Annotated[
        Path,
        Option(
            "-o", "--output", metavar="FILE", help="Text, or binary if it ends in .bin. Add .gz to compress."
        ),
    ],
    reads: Reads,
    units: Annotated[
        str | None,
        Option(metavar="KIND", help="characters or words. Default: from the text, as in training."),
    ] = None,
    bigrams: Annotated[bool, Option(help="With characters, train vectors for their pairs too.")] = True,
    method: Annotated[str, Option(metavar="NAME", help="skip-gram or cbow.")] = "skip-gram",
    width: Annotated[int, Option(metavar="N", help="Numbers in a vector.")] = 64,
    window: Annotated[int, Option(metavar="N", help="Units of context on each side.")] = 5,
    min_count: Annotated[int, Option(metavar="N", help="Leave out what occurs fewer times.")] = 3,
    epochs: Annotated[int, Option(metavar="N", help="Passes over the text.")] = 5,
    seed: Seed = 0,
    threads: Annotated[int, Option(metavar="N", help="Cores to train with. Only 1 repeats exactly.")] = 1,
) -> None:
    """Train word2vec vectors on raw text, for train --vectors."""
    written = spanloom.vectors(
        raw,
        output,
        units=units,
        bigrams=bigrams,
        method=method,
        width=width,
        window=window,
        min_count=min_count,
        epochs=epochs,
        seed=seed,
        threads=threads,
        progress=lambda line: print(line, file=sys.stderr),
        **reads,
    )
    unit = written.units.removesuffix("s")
    pairs = f" and {count(written.bigram_entries, 'bigram')}" if written.bigram_entries else ""
    print(
        f"Wrote {output}: vectors {width} wide for {count(written.unit_entries, unit)}{pairs}, "
        f"from {count(written.text_units, unit)} of text."
    )
