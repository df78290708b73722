import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import spanloom
from spanloom.cli.options import Reads, Seed, pairs, reads_files


@reads_files
def train(
    data: Annotated[list[Path], Argument(metavar="DATA...", help="Labelled files.")],
    output: Annotated[Path, Option("-o", "--output", metavar="MODEL", help="The model folder to write.")],
    reads: Reads,
    dev: Annotated[
        Path | None,
        Option(metavar="FILE", help="Data to choose the best epoch on. Default: a tenth of DATA."),
    ] = None,
    preset: Annotated[str, Option(metavar="NAME|FILE.toml", help="The kind of model.")] = "bilstm-crf",
    settings: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting. Repeatable.")
    ] = None,
    seed: Seed = 0,
    resume: Annotated[bool, Option("--resume", help="Go on from the checkpoint of a stopped run.")] = False,
    device: Annotated[str, Option(metavar="NAME", help="Where to train: cpu, cuda or cuda:N.")] = "cpu",
    threads: Annotated[
        int, Option(metavar="N", help="Cores to train with. A light model gains little from more.")
    ] = 1,
) -> None:
    """Train a tagger on labelled data."""
    from spanloom.report.progress import training_progress

    chosen = pairs("--set", settings, "KEY=VALUE")
    docs, dev_docs = spanloom.read(data, **reads), spanloom.read(dev, **reads) if dev else None
    if not docs:
        raise spanloom.SpanloomError(
            f"{', '.join(map(str, data))} holds no examples. Give a file with records."
        )
    with _offering_resume(), training_progress() as show:
        tagger = spanloom.train(
            docs,
            dev_docs,
            preset,
            chosen,
            seed,
            output,
            resume=resume,
            device=device,
            threads=threads,
            progress=show,
        )
    run = tagger.manifest["training"]
    f1 = tagger.history[run["best_epoch"] - 1]["dev_f1"]
    judged_on = {"given": "the dev set", "held out": "held-out data", None: "its own training data"}[
        run["dev"]
    ]
    print(f"Saved epoch {run['best_epoch']} to {output}: F1 {100 * f1:.1f} on {judged_on}.")


@contextmanager
def _offering_resume() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        print("Stopped. To go on, run the same command with --resume.", file=sys.stderr)
        raise
