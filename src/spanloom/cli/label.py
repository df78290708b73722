from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import spanloom
from spanloom.cli.options import Reads, Seed, reads_files
from spanloom.formats.paths import input_files
from spanloom.guard import will_read


@reads_files
def label(
    pool: Annotated[
        list[Path],
        Argument(metavar="POOL...", help="Files of text, or the output of audit, tag or annotate."),
    ],
    reads: Reads,
    output: Annotated[
        Path, Option("-o", "--output", metavar="FILE.jsonl", help="The answers. If it exists, go on from it.")
    ],
    labels: Annotated[
        str, Option(metavar="LABEL,...|FILE", help="What to mark. Default: the output's, pool's or model's.")
    ] = "",
    model: Annotated[
        Path | None, Option("--model", metavar="MODEL", help="A model that suggests from the first text on.")
    ] = None,
    preset: Annotated[
        str | None, Option(metavar="NAME", help="What to train. Default: as for train.")
    ] = None,
    excerpt: Annotated[
        int, Option(metavar="N", help="Cut longer texts into excerpts of up to N characters.")
    ] = 250,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="0.0.0.0 lets other machines in, and needs SPANLOOM_API_KEY.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", help="0 takes any that is free.")] = 8001,
    seed: Seed = 0,
) -> None:
    """Label texts in a browser, with a model that learns as you go."""
    for folder in pool:
        if folder.resolve() in output.resolve().parents:
            raise spanloom.SpanloomError(
                f"{output} would become part of the pool {folder}. Choose another -o."
            )
    for file in input_files(pool):  # a large pool's last files are opened late
        will_read(Path(file))
    spanloom.label(
        spanloom.stream(pool, **reads),
        output,
        labels,
        model=model,
        preset=preset,
        excerpt=excerpt,
        seed=seed,
        host=host,
        port=port,
    )
