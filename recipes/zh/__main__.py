"""Build the ready-made tagger: python -m recipes.zh TEXT CORPORA WORK OUTPUT

A teacher learns from the labelled records and labels the raw text. `zh` learns from that, and then from the
labelled records themselves. The same command goes on from the steps that WORK has finished.
"""

import random
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import torch
import typer

import spanloom
from recipes.encoder.read import COMPONENTS, read
from recipes.encoder.tag import tag
from recipes.zh import labelled
from recipes.zh.teacher import Reading, Teacher, new_readings, shard_readings
from recipes.zh.variants import Variants
from spanloom import Doc
from spanloom.loading.ready import packed

HELD_OUT = 1500  # labelled passages, on which it is scored and calibrated
SHARDS = 180  # of raw text that the teacher labels: 20 million characters
WITHOUT_NAMES = 0.3  # the share of the raw passages with no entity that it reads
SETTINGS = {"bigram_width": 0, "mention_swap": 0, "precision": "auto", "batch_size": 64, "dev_margin": 0}
FIRST = {"epochs": 1, "encoder_learning_rate": 2e-3, "dropout": 0.05, "warmup": 0.03, "averaging": 0.02}
SECOND = {"epochs": 2, "encoder_learning_rate": 5e-4, "learning_rate": 1e-3, "dropout": 0.1}


def build(
    text: Annotated[Path, typer.Argument(help="The folder with text/, names/ and uner-zh-pud/.")],
    corpora: Annotated[Path, typer.Argument(help="The folder with uner-zh-gsdsimp/.")],
    work: Annotated[
        Path, typer.Argument(help="The small encoder's work folder, which is filled if need be.")
    ],
    output: Annotated[Path, typer.Argument(help="src/spanloom/loading/zh, to replace the bundled one.")],
) -> None:
    torch.set_num_threads(1)
    read(text, work)
    tag(work)
    if not (silver := work / "zh" / "raw.jsonl").exists():
        _teach(text, corpora, work, silver)
    dev, passages, encyclopedic = (spanloom.read(silver.with_stem(name)) for name in ("dev", "train", "uner"))
    varied = Variants(text / "names", random.Random(0))
    gold = [*passages, *labelled.written() * 2]
    if not (first := work / "zh" / "first").exists():
        docs = map(varied, [*spanloom.stream(silver), *gold])
        spanloom.train(docs, dev, "small-crf", SETTINGS | FIRST, output=first, resume=True, progress=_show)
    docs = map(varied, [*gold, *encyclopedic])
    tagger = spanloom.train(docs, dev, settings=SETTINGS | SECOND, init=first, progress=_show)
    model = tagger.model.updated(training=tagger.model.manifest.training | {"init": False})
    packed(model).write(output)


def _teach(text: Path, corpora: Path, work: Path, silver: Path) -> None:
    """Write the labelled passages, and the others with the teacher's labels."""
    spans, shards = labelled.passage_spans(), range(len(list(work.glob("tags/*.safetensors"))))
    passages = [
        Reading(replace(each.doc, spans=spans[key]), each.states.copy(), each.lac_tags.copy())
        for number in shards
        for each in shard_readings(work, number)
        if (key := labelled.digest(each.doc.text)) in spans
    ]
    random.Random(0).shuffle(passages)
    dev, passages = passages[:HELD_OUT], passages[HELD_OUT:]
    uner = list(new_readings(labelled.universal_ner(text, corpora), work))
    torch.manual_seed(0)
    teacher = Teacher(COMPONENTS)
    others = [*new_readings(labelled.written(), work), *(each._replace(other_rules=True) for each in uner)]
    teacher.learn([*passages, *others])
    spanloom.write((each.doc for each in dev), silver.with_stem("dev"))
    spanloom.write((each.doc for each in passages), silver.with_stem("train"))
    spanloom.write(teacher.label(uner), silver.with_stem("uner"))  # by our rules
    spanloom.write(_labelled_by(teacher, work, set(spans)), silver)


def _labelled_by(teacher: Teacher, work: Path, known: set[str]) -> Iterator[Doc]:
    dice = random.Random(0)
    for number in range(SHARDS):
        readings = [
            each for each in shard_readings(work, number) if labelled.digest(each.doc.text) not in known
        ]
        yield from (doc for doc in teacher.label(readings) if doc.spans or dice.random() < WITHOUT_NAMES)


def _show(progress: spanloom.Progress) -> None:
    if progress.finished or progress.step % 200 == 0:
        print(f"step {progress.step} of {progress.steps}", progress.finished or "", flush=True)


if __name__ == "__main__":
    typer.run(build)
