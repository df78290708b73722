"""F1 with the default settings, beside CRFsuite. Nothing here is timed, so runs share the cores."""

import multiprocessing
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
from sklearn.metrics import roc_auc_score

import spanloom
from benchmarks.corpora import CORPORA, load
from benchmarks.peers import CRFsuite
from spanloom import Doc

NER = ("cluener", "resume", "weibo", "cais", "address", "wnut17")

Figures = dict[str, float]
System = Callable[[Path, str, int], Figures]  # from the corpora's folder, a corpus's name and a seed


def entities(root: Path) -> Iterator[str]:
    return table(root, dict.fromkeys(NER, ((crfsuite, 1), (ours, 3))))


def small(root: Path) -> Iterator[str]:
    """Each seed draws its own 200 sentences, and both systems get the same ones."""
    systems = [(partial(system, size=200), 3) for system in (crfsuite, ours)]
    return table(root, dict.fromkeys([*NER, "snips"], systems))


def table(root: Path, plan: Mapping[str, Sequence[tuple[System, int]]]) -> Iterator[str]:
    """Run each corpus's systems, each with so many seeds."""
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(
        mp_context=spawn, initializer=warnings.simplefilter, initargs=["ignore"]
    ) as pool:
        runs = [
            (name, [pool.submit(system, root, name, seed) for seed in range(seeds)])
            for name, systems in plan.items()
            for system, seeds in systems
        ]
        for name, futures in runs:
            results = [future.result() for future in futures]
            for figure in results[0]:
                yield f"{name}: {figure} {spread([result[figure] for result in results])}"


def spread(values: Sequence[float]) -> str:
    digits = 3 if max(values) <= 1 else 2
    each = ", ".join(f"{value:.{digits}f}" for value in values)
    return f"{fmean(values):.{digits}f}" + (f" ({each})" if len(values) > 1 else "")


def crfsuite(root: Path, name: str, seed: int, size: int | None = None) -> Figures:
    train, _, test = load(root, name, size, seed)
    predicted = CRFsuite(train, CORPORA[name].spaced).tag_many(test)
    return {"CRFsuite F1": 100 * spanloom.evaluate(test, predicted).f1}


def ours(root: Path, name: str, seed: int, size: int | None = None) -> Figures:
    train, dev, test = load(root, name, size, seed)
    tagger = spanloom.train(train, dev, seed=seed)
    predicted = list(tagger.tag_many(test))
    figures = {"spanloom F1": 100 * spanloom.evaluate(test, predicted).f1}
    if name == "cluener" and not size:
        whole = joined(test)
        figures["spanloom F1 as one text"] = 100 * spanloom.evaluate([whole], [tagger.tag(whole)]).f1
        figures |= calibration(test, predicted)
    return figures


def joined(docs: Sequence[Doc]) -> Doc:
    spans, offset = [], 0
    for doc in docs:
        spans += [spanloom.Span(span.start + offset, span.end + offset, span.label) for span in doc.spans]
        offset += len(doc.text) + 1
    return Doc("\n".join(doc.text for doc in docs), spans)


def calibration(gold: Sequence[Doc], predicted: Sequence[Doc]) -> Figures:
    """Expected calibration error over ten bins of equal width, and AUROC of right against wrong."""
    verdicts = [
        (span.score, span.key in {right.key for right in truth.spans})
        for truth, guess in zip(gold, predicted, strict=True)
        for span in guess.spans
    ]
    scores, right = np.array(verdicts).T
    gaps = np.bincount(np.minimum(scores * 10, 9).astype(int), scores - right)
    return {"calibration error": np.abs(gaps).sum() / len(scores), "AUROC": roc_auc_score(right, scores)}
