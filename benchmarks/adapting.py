"""Adapting to a domain with its raw text: by masked-language training, and by self-training."""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import spanloom
from benchmarks.corpora import load
from benchmarks.distant import scored
from benchmarks.ready import FILES
from benchmarks.runs import Figures, Folders, Row, table
from spanloom import Doc

LABELLED_SENTENCES, SEEDS = 500, 3
PAIRS = ("People's Daily", "weibo"), ("People's Daily", "UNER"), ("UNER", "weibo")
_TRAINING = {"weibo": "weibo/train.conll", "UNER": "uner-zh-gsdsimp/train.iob2"}


def adapting(folders: Folders) -> Iterator[str]:
    rows = [
        Row(target, f"from {source}{how}", partial(across, source=source, adapted=bool(how)))
        for source, target in PAIRS
        for how in ("", ", adapted")
    ]
    return table(folders, rows)


def across(folders: Folders, target: str, seed: int, source: str, adapted: bool) -> Figures:
    """The target's labels are used only for testing, on people, places and organisations."""
    test = _names(folders, target, FILES[target][0])
    raw = sorted(
        {doc.text for doc in _names(folders, target, _TRAINING[target])} - {doc.text for doc in test}
    )
    docs = _names(folders, source, _TRAINING.get(source, FILES[source][0]))
    tagger = spanloom.train(docs, seed=seed, adapt_to=raw if adapted else None, device=folders.device)
    return scored(tagger, test) | {"F1 on the source": 100 * tagger.manifest["dev"]["f1"]}


def _names(folders: Folders, corpus: str, file: str) -> list[Doc]:
    docs = spanloom.read(folders.corpora / file, **FILES[corpus][1])
    return [replace(doc, spans=[s for s in doc.spans if s.label in ("PER", "LOC", "ORG")]) for doc in docs]


def pretraining(folders: Folders) -> Iterator[str]:
    """One encoder serves all the seeds. Its raw text is none of their labelled sentences."""
    yield from table(folders, [Row("cmeee", "pretrain", pretrained, seeds=1)])
    systems = {
        "as it ships": medical,
        "after pretrain": partial(medical, encoder=str(folders.work / "medical encoder")),
    }
    yield from table(folders, [Row("cmeee", *system, SEEDS) for system in systems.items()])


def pretrained(folders: Folders, corpus: str, seed: int) -> Figures:
    raw, started = _medical_parts(folders, corpus)[1], time.process_time()
    output = folders.work / "medical encoder"
    result = spanloom.pretrain(raw, output, "small", resume=True, device=folders.device)
    figures = {"raw characters": result.characters, "minutes": (time.process_time() - started) / 60}
    return figures | {"loss before": result.loss_before, "loss after": result.loss_after}


def medical(folders: Folders, corpus: str, seed: int, encoder: str = "small") -> Figures:
    labelled, _, test = _medical_parts(folders, corpus)
    return scored(
        spanloom.train(labelled[seed::SEEDS], seed=seed, encoder=encoder, device=folders.device), test
    )


def _medical_parts(folders: Folders, corpus: str) -> tuple[list[Doc], list[Doc], list[Doc]]:
    """Labelled sentences for all the seeds, the other training sentences, and the test file."""
    train, _, test = load(folders.corpora, corpus)
    labelled = load(folders.corpora, corpus, SEEDS * LABELLED_SENTENCES)[0]
    taken = {doc.text for doc in (*labelled, *test)}
    return labelled, [Doc(doc.text) for doc in train if doc.text not in taken], test
