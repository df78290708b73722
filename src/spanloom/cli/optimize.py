import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option

import spanloom
from spanloom.cli.options import Model, Reads, Threads, reads_files


@reads_files
def optimize(
    model: Model,
    output: Annotated[Path, Option("-o", "--output", metavar="SMALL", help="The model folder to write.")],
    dev: Annotated[Path, Option(metavar="FILE", help="Labelled data, on which both models are scored.")],
    reads: Reads,
    tolerance: Annotated[
        float, Option(metavar="POINTS", help="Write nothing if F1 falls by more than this, out of 100.")
    ] = 0.5,
    threads: Threads = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON, with F1 from 0 to 1.")] = False,
) -> None:
    """Quantise a network to int8, and show what that gains and costs."""
    result = spanloom.optimize(model, output, dev, tolerance=tolerance, threads=threads, **reads)
    if as_json:
        print(json.dumps(asdict(result), indent=2))
    else:
        print(f"before: {result.before}", f"after:  {result.after}", f"Saved to {output}.", sep="\n")
