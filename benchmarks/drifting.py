"""How often `drift` raises an alarm, and what a million lines cost it and `select`."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import spanloom
from benchmarks.corpora import load
from benchmarks.runs import Figures, Folders, Row, table
from benchmarks.speed import probe
from spanloom import Doc

SAMPLES, SIZE = 100, 500


def default_model(folders: Folders, seed: int = 0) -> Path:
    if not (path := folders.work / f"cluener, bilstm-crf, seed {seed}").exists():
        spanloom.train(load(folders.corpora, "cluener")[0], preset="bilstm-crf", seed=seed, output=path)
    return path


def alarms(folders: Folders, corpus: str, seed: int) -> Figures:
    """The texts come from CLUENER's dev file, which was used for neither training nor early stopping."""
    tagger, rng = spanloom.load(default_model(folders, seed), threads=1), random.Random(seed)
    train, _, test = load(folders.corpora, corpus)
    other, trained = load(folders.corpora, "weibo")[0], {span.text for doc in train for span in doc.spans}
    unseen = defaultdict(list)
    for span in (span for doc in test for span in doc.spans if span.text not in trained):
        unseen[span.label].append(span.text)

    def tripled() -> tuple[list[str], str]:
        label = rng.choice(tagger.labels)
        having, lacking = (
            [d for d in test if any(s.label == label for s in d.spans) == has] for has in (1, 0)
        )
        size = round(3 * SIZE * len(having) / len(test))
        drawn = rng.choices(having, k=size) + rng.sample(lacking, SIZE - size)
        return [doc.text for doc in drawn], f"label {label}"

    def renamed(doc: Doc) -> str:
        text = doc.text
        for span in reversed(doc.spans):
            if rng.random() < 1 / 3:
                text = text[: span.start] + rng.choice(unseen[span.label]) + text[span.end :]
        return text

    cases: dict[str, Callable[[], tuple[Sequence[str | Doc], str]]] = {
        "the same distribution": lambda: (rng.sample(test, SIZE), ""),
        "another corpus": lambda: (rng.sample(other, SIZE), ""),
        "a label tripled": tripled,
        "a third of the mentions new": lambda: (
            list(map(renamed, rng.sample(test, SIZE))),
            "unseen mentions",
        ),
    }
    raised = Counter(dict.fromkeys(cases, 0))
    for name, draw in cases.items():
        for texts, cause in (draw() for _ in range(SAMPLES)):
            raised[name] += any(cause in ("", signal.name) for signal in spanloom.drift(tagger, texts).alarms)
    return raised


ROW = Row("cluener", "alarms that name the cause", alarms)


def drifting(folders: Folders) -> Iterator[str]:
    return table(folders, [ROW])


def lines(folders: Folders, size: int) -> Path:
    """Each is half of one of CLUENER's texts and half of another, so that nearly all differ."""
    if not (path := folders.work / f"{size} lines.txt").exists():
        texts, rng = [doc.text for doc in load(folders.corpora, "cluener")[2]], random.Random(0)
        pairs = (rng.choices(texts, k=2) for _ in range(size))
        path.write_text("".join(f"{a[: len(a) // 2]}{b[len(b) // 2 :]}\n" for a, b in pairs), "utf-8")
    return path


def streaming(folders: Folders) -> Iterator[str]:
    """This needs an idle machine."""
    for size in 10**5, 10**6:
        for job in "tag", "select", "drift":
            figures = probe("stream", job, default_model(folders), lines(folders, size))
            yield f"{job}, {size:,} lines: {figures['seconds']:.1f} s, {figures['megabytes']:.0f} MB"
