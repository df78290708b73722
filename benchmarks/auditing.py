"""Finding label errors that were injected on purpose."""

import random
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

import spanloom
from benchmarks.accuracy import ours
from benchmarks.corpora import load
from benchmarks.runs import Figures, Folders, Row, table
from spanloom import Doc, Span, Tagger
from spanloom.chain import expectations
from spanloom.review.audit.doubts import label_quality
from spanloom.review.audit.folds import CrossValidation, fold_models
from spanloom.review.audit.suspects import KINDS, ranked
from spanloom.tagging.passages import Passage

NOISE_RATE = 0.08


def with_label_noise(docs: Sequence[Doc], seed: int) -> tuple[list[Doc], set[int]]:
    """Inject one error into each of a share of the records, cycling through the four kinds of error."""
    rng, labels = random.Random(seed), sorted({span.label for doc in docs for span in doc.spans})
    docs, chosen = list(docs), set()
    for number in rng.sample(range(len(docs)), len(docs)):
        if len(chosen) < round(NOISE_RATE * len(docs)):
            spans = _corrupt(docs[number], KINDS[len(chosen) % len(KINDS)], labels, rng)
            if spans is not None:
                docs[number] = replace(docs[number], spans=spans)
                chosen.add(number)
    return docs, chosen


def _corrupt(doc: Doc, kind: str, labels: Sequence[str], rng: random.Random) -> list[Span] | None:
    others = list(doc.spans)
    if kind == "spurious":
        start, size = rng.randrange(len(doc.text)), rng.randint(2, 4)
        new = start, start + size, rng.choice(labels)
    elif not others:
        return None
    else:
        start, end, label = others.pop(rng.randrange(len(others))).key
        if kind == "missed":
            return others
        shifted = rng.choice([(start - 1, end), (start + 1, end), (start, end - 1), (start, end + 1)])
        other_label = rng.choice([each for each in labels if each != label])
        new = (start, end, other_label) if kind == "type" else (*shifted, label)
    free = all(span.end <= new[0] or new[1] <= span.start for span in others)
    return [*others, Span(*new)] if free and 0 <= new[0] < new[1] <= len(doc.text) else None


def marginals(tagger: Tagger, doc: Doc) -> tuple[list[int], np.ndarray]:
    """For cleanlab: each unit's given class and its probabilities, with a label's tags merged."""
    decoder = tagger.decoder
    head, passages = decoder.heads[0], [Passage(doc.text)]
    scores, classes = decoder.scores(passages)[0], head.tagset.label_of + 1
    given = np.zeros(len(doc.text), int)
    for span in doc.spans:
        given[span.start : span.end] = head.scope.numbers[span.label] + 1
    units = expectations(head.chain, scores[None], [len(scores)]).units[0]
    merged = units @ np.eye(classes.max() + 1)[classes]
    return given[decoder.featurizer.feature_keys(passages).units.starts].tolist(), merged.clip(0, 1)


def detection(folders: Folders, corpus: str, seed: int) -> Figures:
    """The steps of `audit`, spelled out so that cleanlab can use the same fold models."""
    from cleanlab.token_classification.rank import get_label_quality_scores

    docs, wrong = with_label_noise(load(folders.corpora, corpus)[0], seed)
    verdict_of, tokens, spent = {}, {}, time.process_time()
    for held, tagger in fold_models(docs, CrossValidation(5, None, seed=seed), lambda _: None):
        verdict_of.update(zip(held, label_quality(tagger.decoder, [docs[n] for n in held]), strict=True))
        paused = time.process_time()
        tokens.update((n, marginals(tagger, docs[n])) for n in held)
        spent += time.process_time() - paused
    numbered = [replace(doc, meta={"number": number}) for number, doc in enumerate(docs)]
    audit = ranked(numbered, [verdict_of[n] for n in range(len(docs))], top=len(wrong))
    figures = {"processor seconds": time.process_time() - spent, "estimated share": 100 * audit.wrong_share}
    top = [suspect.doc.meta["number"] for suspect in audit.suspects]
    figures["percent in the top"] = 100 * len(wrong.intersection(top)) / len(wrong)
    given, probabilities = map(list, zip(*(tokens[n] for n in range(len(docs))), strict=True))
    for method in "min", "softmin":
        quality, _ = get_label_quality_scores(given, probabilities, sentence_score_method=method)
        theirs = np.argsort(quality, kind="stable")[: len(wrong)].tolist()
        figures[f"cleanlab, {method}"] = 100 * len(wrong.intersection(theirs)) / len(wrong)
    return figures


def retrained(folders: Folders, corpus: str, seed: int) -> Figures:
    clean, dev, test = load(folders.corpora, corpus)
    figures = {}
    for name, docs in {"clean": clean, "spoiled": with_label_noise(clean, seed)[0]}.items():
        tagger = spanloom.train(docs, dev, preset="bilstm-crf", seed=seed)
        figures[f"{name} F1"] = 100 * spanloom.evaluate(test, tagger.tag_many(test)).f1
    return figures


def auditing(folders: Folders) -> Iterator[str]:
    rows = [Row(corpus, "audit", detection) for corpus in ("resume", "cluener")]
    cost = Row("cluener", "small-crf", partial(ours, preset="small-crf"))
    return table(folders, [*rows, cost, Row("resume", "retrained", retrained)])
