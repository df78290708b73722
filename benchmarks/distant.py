"""Learning from word lists alone: a corpus's training text, with lists of a random share of its mentions."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from statistics import fmean

import spanloom
from benchmarks.corpora import load
from benchmarks.runs import Figures, Folders, Row, table
from spanloom import Doc

CORRECTED, SHARES = 200, (0.1, 0.5, 1)


def distant(folders: Folders) -> Iterator[str]:
    rows = [
        Row(corpus, f"{name}, with {share:.0%} of the names", partial(system, share=share))
        for corpus in ("cluener", "resume")
        for share in SHARES
        for name, system in {"longest match": longest_match, "annotate and train": matched}.items()
    ]
    with_half = {
        "a round of self-training": partial(matched, share=0.5, rounds=1),
        "200 corrected mixed in": corrected,
    }
    return table(folders, rows + [Row("cluener", *system) for system in with_half.items()])


def word_lists(docs: Sequence[Doc], share: float, seed: int) -> dict[str, list[str]]:
    mentions, lists = sorted({(s.label, s.text) for doc in docs for s in doc.spans}), defaultdict(list)
    for label, text in random.Random(seed).sample(mentions, int(share * len(mentions))):
        lists[label].append(text)
    return lists


def scored(tagger: spanloom.Tagger, test: Sequence[Doc]) -> Figures:
    scores = spanloom.evaluate(test, tagger.tag_many(test))
    return {"F1": 100 * scores.f1, "precision": 100 * scores.precision, "recall": 100 * scores.recall}


def longest_match(folders: Folders, name: str, seed: int, share: float) -> Figures:
    train, _, test = load(folders.corpora, name)
    return scored(spanloom.train([], preset="rules", dictionary=word_lists(train, share, seed)), test)


def matched(folders: Folders, name: str, seed: int, share: float, rounds: int = 0) -> Figures:
    train, _, test = load(folders.corpora, name)
    docs = spanloom.annotate((doc.text for doc in train), word_lists(train, share, seed))
    tagger = spanloom.train(docs, settings={"rounds": rounds}, seed=seed, device=folders.device)
    return scored(tagger, test) | {"coverage": fmean(tagger.manifest["config"]["coverage"].values())}


def corrected(folders: Folders, name: str, seed: int) -> Figures:
    """The corpus's own labels stand for a person's corrections of `annotate --sample`."""
    train, _, test = load(folders.corpora, name)
    gold, lists = {doc.text: doc for doc in train}, word_lists(train, 0.5, seed)
    docs = [gold[doc.text] for doc in spanloom.annotate(list(gold), lists, sample=CORRECTED, seed=seed)]
    docs += spanloom.annotate((doc.text for doc in train), lists)
    return scored(spanloom.train(docs, seed=seed, device=folders.device), test)
