import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import spanloom
from spanloom.cli.options import (
    Dictionary,
    Reads,
    RulesFile,
    Seed,
    TaxonomyFile,
    pairs,
    reads_files,
    word_lists,
)
from spanloom.errors import count

_PRESETS = ", ".join(sorted(path.stem for path in Path(spanloom.__path__[0], "training/presets").iterdir()))


@reads_files
def train(
    output: Annotated[Path, Option("-o", "--output", metavar="MODEL", help="The model folder to write.")],
    reads: Reads,
    data: Annotated[
        list[Path] | None,
        Argument(metavar="DATA...", help="Labelled files. Only the rules preset needs none."),
    ] = None,
    dev: Annotated[
        Path | None,
        Option(metavar="FILE", help="Data to score and calibrate on. Default: a tenth of DATA."),
    ] = None,
    preset: Annotated[str, Option(metavar="NAME|FILE.toml", help=f"One of: {_PRESETS}.")] = "bilstm-crf",
    settings: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting. Repeatable.")
    ] = None,
    seed: Seed = 0,
    dictionary: Dictionary = None,
    rules: RulesFile = None,
    vectors: Annotated[Path | None, Option(metavar="FILE", help="Pretrained vectors, as word2vec's.")] = None,
    segmenter: Annotated[
        Path | None, Option(metavar="MODEL", help="Tag words, as this segmentation model cuts them.")
    ] = None,
    init: Annotated[Path | None, Option(metavar="MODEL", help="Continue from this network.")] = None,
    taxonomy: TaxonomyFile = None,
    resume: Annotated[bool, Option("--resume", help="Go on from the checkpoint of a stopped run.")] = False,
    device: Annotated[str, Option(metavar="NAME", help="Where to train: cpu, cuda or cuda:N.")] = "cpu",
    threads: Annotated[
        int, Option(metavar="N", help="Cores to train with. A light model gains little from more.")
    ] = 1,
) -> None:
    """Train a tagger on labelled data."""
    from spanloom.report.progress import training_progress

    chosen = pairs("--set", settings, "KEY=VALUE")
    docs, dev_docs = (
        spanloom.read(data, **reads) if data else [],
        spanloom.read(dev, **reads) if dev else None,
    )
    if data and not docs:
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
            dictionary=word_lists("--dictionary", dictionary),
            rules=rules,
            vectors=vectors,
            segmenter=segmenter,
            init=init,
            taxonomy=taxonomy,
            encoding=reads["encoding"],
            resume=resume,
            device=device,
            threads=threads,
            progress=show,
        )
    print(*_summary(tagger, output), sep="\n")


def _summary(tagger: "spanloom.Tagger", output: Path) -> Iterator[str]:
    run, dev = tagger.manifest["training"], tagger.manifest["dev"]
    if unit := (run.get("vectors") or {}).get("unit"):
        yield "Vectors cover {occurrences:.1%} of the text and {entries:.1%} of its vocabulary.".format(
            **unit
        )
    if dev and (unreachable := dev.get("unreachable_spans")):
        yield f"{count(unreachable, 'dev span')} of {dev['support']:,} cannot be found: a unit holds an edge."
    saved = f"Saved epoch {run['best_epoch']} to {output}" if tagger.history else f"Saved to {output}"
    judged_on = "the dev set" if run["dev"] == "given" else "held-out data"
    if dev and dev["matched"]:
        yield f"{saved}: it finds {dev['recall']:.1%} of the labelled spans in {judged_on}."
        yield "Its F1 is unknown and its probabilities are not calibrated: that takes fully labelled records."
        yield (
            f"It assumes that the matches are {tagger.manifest['config']['coverage']:.0%} of all entities. "
            "If it finds too much, raise that with --set coverage=…, and if too little, lower it."
        )
    else:
        yield f"{saved}: F1 {100 * dev['f1']:.1f} on {judged_on}." if dev else f"{saved}."


@contextmanager
def _offering_resume() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        print("Stopped. To go on, run the same command with --resume.", file=sys.stderr)
        raise
