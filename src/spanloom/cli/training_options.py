"""What the commands that train have in common."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Option

import spanloom
from spanloom.cli.options import Reads, text_only
from spanloom.errors import count, some
from spanloom.training.progress import Progress, is_main_process

Output = Annotated[Path, Option("-o", "--output", metavar="MODEL", help="The model folder to write.")]
Dev = Annotated[
    Path | None, Option(metavar="FILE", help="Data to score and calibrate on. Default: a tenth of DATA.")
]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting. Repeatable.")
]
Vectors = Annotated[Path | None, Option(metavar="FILE", help="Pretrained vectors, as word2vec's.")]
Encoder = Annotated[
    str | None,
    Option(metavar="NAME|FOLDER", help="A pretrained encoder: small, a folder or a name on the hub."),
]
Resume = Annotated[bool, Option("--resume", help="Go on from the checkpoint of a stopped run.")]
Device = Annotated[str, Option(metavar="NAME", help="Where to train: cpu, cuda or cuda:N.")]
TrainingThreads = Annotated[
    int | None, Option(metavar="N", help="Cores to train with. Default: 1, or all for a transformer.")
]


def labelled(
    data: list[Path] | None, dev: Path | None, reads: Reads
) -> tuple[list[spanloom.Doc], list[spanloom.Doc] | None]:
    docs = spanloom.read(data, **reads) if data else []
    if data and not docs:
        raise spanloom.SpanloomError(
            f"{', '.join(map(str, data))} holds no examples. Give a file with records."
        )
    return docs, spanloom.read(dev, **reads) if dev else None


def raw_texts(paths: list[Path] | None, reads: Reads) -> Iterator[spanloom.Doc] | None:
    return spanloom.stream(paths, **text_only(reads)) if paths else None


@contextmanager
def resumable_progress() -> Iterator[Callable[[Progress], None]]:
    from spanloom.cli.progress import training_progress

    try:
        with training_progress() as show:
            yield show
    except KeyboardInterrupt:
        print("Stopped. To go on, run the same command with --resume.", file=sys.stderr)
        raise


def summarise(tagger: "spanloom.Tagger", output: Path) -> None:
    if is_main_process():
        print(*_summary(tagger, output), sep="\n")


def _summary(tagger: "spanloom.Tagger", output: Path) -> Iterator[str]:
    manifest = tagger.model.manifest
    run, dev = manifest.training, manifest.dev
    if unit := (run.get("vectors") or {}).get("unit"):
        yield "Vectors cover {occurrences:.1%} of the text and {entries:.1%} of its vocabulary.".format(
            **unit
        )
    if dev and (unreachable := dev.get("unreachable_spans")):
        yield f"{count(unreachable, 'dev span')} of {dev['support']:,} cannot be found: a unit holds an edge."
    saved = f"Saved epoch {run['best_epoch']} to {output}" if tagger.history else f"Saved to {output}"
    judged_on = "the dev set" if run["dev"] == "given" else "held-out data"
    if distilled := run.get("distilled"):
        source = "distribution over paths" if distilled["by"] == "paths" else "confident spans"
        yield f"The student learnt from the teacher's {source}."
        if not distilled["labelled"] and run["dev"] != "given":
            judged_on = "the teacher's own spans in held-out text"
    if dev and dev["matched"]:
        yield f"{saved}: it finds {dev['recall']:.1%} of the labelled spans in {judged_on}."
        yield "Its F1 is unknown and its probabilities are not calibrated: that takes fully labelled records."
    else:
        yield f"{saved}: F1 {100 * dev['f1']:.1f} on {judged_on}." if dev else f"{saved}."
        if dev and not tagger.calibrated:
            yield "That is too few spans to calibrate its probabilities. Label more, or give a larger --dev."
    if isinstance(coverage := manifest.config.get("coverage"), dict):
        shares = some([f"{share:.0%} of {label}" for label, share in coverage.items()], 20)
        yield (
            f"It takes the matches to be {shares}. Raise a share if it finds too much of that label, and "
            "lower it if too little: --set coverage=LABEL:0.9,OTHER:0.1."
        )
