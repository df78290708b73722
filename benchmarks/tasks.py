"""Word segmentation, parts of speech and slot filling, with the same defaults as for entities."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import jieba

import spanloom
from benchmarks import accuracy
from benchmarks.corpora import load
from benchmarks.peers import CRFsuite, WordCRFsuite
from spanloom import Doc, Span


def tasks(root: Path) -> Iterator[str]:
    return accuracy.table(
        root,
        {
            "segmentation": [(jieba_words, 1), (segmentation, 3)],
            "pos": [(crfsuite_pos, 1), (pos, 3)],
            "snips": [(accuracy.ours, 3)],
            "atis": [(accuracy.ours, 3)],
        },
    )


def jieba_words(root: Path, name: str, seed: int) -> accuracy.Figures:
    jieba.setLogLevel(logging.ERROR)
    _, _, test = load(root, name)
    cut = (
        Doc(
            doc.text,
            [Span(start, end, "WORD") for word, start, end in jieba.tokenize(doc.text) if word.strip()],
        )
        for doc in test
    )
    return {"jieba F1": 100 * spanloom.evaluate(test, cut).f1}


def segmentation(root: Path, name: str, seed: int) -> accuracy.Figures:
    train, dev, test = load(root, name)
    predicted = list(spanloom.train(train, dev, seed=seed).tag_many(test))
    known = {span.text for doc in train for span in doc.spans}
    unknown = [replace(doc, spans=[span for span in doc.spans if span.text not in known]) for doc in test]
    return {
        "spanloom F1": 100 * spanloom.evaluate(test, predicted).f1,
        "spanloom out-of-vocabulary recall": 100 * spanloom.evaluate(unknown, predicted).recall,
    }


def crfsuite_pos(root: Path, name: str, seed: int) -> accuracy.Figures:
    train, _, test = load(root, name)
    joint = CRFsuite(train, spaced=False).tag_many(test)
    return {
        "CRFsuite accuracy on given words": 100
        * spanloom.evaluate(test, WordCRFsuite(train).tag_many(test)).f1,
        "CRFsuite F1 from raw text": 100 * spanloom.evaluate(test, joint).f1,
    }


def pos(root: Path, name: str, seed: int) -> accuracy.Figures:
    train, dev, test = load(root, name)
    tagger = spanloom.train(train, dev, seed=seed)
    return {
        f"spanloom {figure}": 100 * spanloom.evaluate(test, tagger.tag_many(test, given_words=given)).f1
        for figure, given in {"accuracy on given words": True, "F1 from raw text": False}.items()
    }
