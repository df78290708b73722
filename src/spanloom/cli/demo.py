from pathlib import Path
from typing import Annotated

from typer import Option

import spanloom
from spanloom.cli.options import Seed


def demo(
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="FOLDER", help="Keep the demo's data and models here.")
    ] = None,
    seed: Seed = 0,
) -> None:
    """Train, tag and score on synthetic expense claims and police reports. Needs no download."""
    from rich.console import Console

    from spanloom.report.progress import training_progress
    from spanloom.report.terminal import highlighted, literal, score_table

    Console(stderr=True).print("Training two small models on synthetic text. This takes about half a minute.")
    with training_progress(epoch_lines=False) as show:
        jobs = spanloom.demo(output, seed, progress=show)
    console = Console(highlight=False)
    for job in jobs:
        console.rule(job.name)
        for doc in job.predicted[: 1 if len(job.predicted[0].text) > 100 else 3]:
            console.print(highlighted(doc), soft_wrap=True)
        console.print(f"\nScores on {len(job.predicted)} synthetic texts with new phrasings and names:")
        console.print(score_table(job.scores), "")
    console.print("The data is synthetic: these scores say nothing of accuracy on real text.")
    if output:
        console.print(literal(f"The data and the models are in {output}."), soft_wrap=True)
