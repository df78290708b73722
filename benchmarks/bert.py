"""Pretrained encoders. A run takes up to three hours on a core, so each has one seed and can be resumed."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import spanloom
from benchmarks.accuracy import ours
from benchmarks.corpora import load
from benchmarks.runs import Figures, Folders, Row, cached_run, table
from spanloom.evaluation.compare.worker import _peak_memory

DISTILBERT = "distilbert/distilbert-base-multilingual-cased"
PRESETS = "bert", "bert-crf", "bert-bilstm-crf", "bert-bilstm-attention-crf"
_TWICE = {"settings": {"epochs": 2}}
COMPARED = {f"{preset} for two epochs": {"preset": preset} | _TWICE for preset in PRESETS}
COMPARED["bert-crf on DistilBERT for two epochs"] = {"preset": "bert-crf", "encoder": DISTILBERT} | _TWICE
TEACHER = "bert-crf for one epoch"
_OPTIONS = COMPARED | {preset: {"preset": preset} for preset in PRESETS}
_OPTIONS[TEACHER] = {"preset": "bert-crf", "settings": {"epochs": 1}}


def fine_tune(folders: Folders, corpus: str, seed: int, name: str, size: int | None = None) -> Figures:
    """The CPU time is for one thread. For a resumed run, it covers only the part after the last restart."""
    train, dev, test = load(folders.corpora, corpus, size, seed)
    started, output = time.process_time(), None if size else folders.work / f"{corpus}, {name}"
    tagger = spanloom.train(
        train, dev, seed=seed, output=output, resume=not size, threads=1, **_OPTIONS[name]
    )
    figures = {"minutes": (time.process_time() - started) / 60, "peak GB": _peak_memory() / 1e9}
    figures["million parameters"] = tagger.manifest["parameters"] / 1e6
    return {"F1": 100 * spanloom.evaluate(test, tagger.tag_many(test)).f1} | figures


def row(corpus: str, name: str = "bert-crf") -> Row:
    return Row(corpus, name, partial(fine_tune, name=name), seeds=1)


def trained_model(folders: Folders, corpus: str, name: str = "bert-crf") -> Path:
    cached_run(folders, row(corpus, name), 0)
    return folders.work / f"{corpus}, {name}"


def bert(folders: Folders) -> Iterator[str]:
    return table(folders, [row("cluener"), row("resume"), row("weibo")])


def bert_presets(folders: Folders) -> Iterator[str]:
    return table(folders, [row("weibo", name) for name in COMPARED])


def on_200(corpus: str, *presets: str) -> list[Row]:
    systems = {"bilstm-crf": ours} | {name: partial(fine_tune, name=name) for name in presets}
    return [Row(corpus, f"{name} on 200", partial(run, size=200), seeds=1) for name, run in systems.items()]


def bert_small(folders: Folders) -> Iterator[str]:
    return table(folders, [*on_200("cluener", *PRESETS[1:]), *on_200("wnut17", "bert-crf")])
