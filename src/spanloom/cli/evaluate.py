import json
from itertools import tee
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import spanloom
from spanloom.cli.options import MinScore, Reads, Threads, reads_files

AsJson = Annotated[bool, Option("--json", help="Print JSON, with scores from 0 to 1, instead of a table.")]


@reads_files
def evaluate(
    model: Annotated[Path, Argument(metavar="MODEL", help="A model folder.")],
    data: Annotated[list[Path], Argument(metavar="DATA...", help="Labelled files.")],
    reads: Reads,
    as_json: AsJson = False,
    min_score: MinScore = 0.0,
    threads: Threads = None,
) -> None:
    """Score a model on labelled data."""
    gold, texts = tee(spanloom.stream(data, **reads))
    tagger = spanloom.load(model, threads)
    _show(spanloom.evaluate(gold, tagger.tag_many(texts, min_score=min_score), model=tagger), as_json)


@reads_files
def score(
    gold: Annotated[Path, Argument(metavar="GOLD", help="The right labels.")],
    predicted: Annotated[Path, Argument(metavar="PREDICTED", help="Labels for the same texts, in order.")],
    reads: Reads,
    as_json: AsJson = False,
    mode: Annotated[
        str,
        Option(
            metavar="strict|lenient", help="Whether ill-formed predicted tags are read as conlleval does."
        ),
    ] = "strict",
) -> None:
    """Score one file's labels against another's."""
    _show(spanloom.score(gold, predicted, mode=mode, **reads), as_json)


def _show(scores: spanloom.Evaluation, as_json: bool) -> None:
    if as_json:
        print(json.dumps(scores.to_dict(), indent=2))
        return

    from rich.console import Console

    from spanloom.report.terminal import score_table

    Console().print(score_table(scores))
