"""Self-training: a model's own finds, as labels for matched records and for another domain's text."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from spanloom.errors import SpanloomError, warn
from spanloom.metrics.discoveries import discoveries
from spanloom.model.config import Config
from spanloom.tagging.pipeline import Pipeline
from spanloom.text.doc import Doc, Span, is_matched, noted
from spanloom.text.excerpts import excerpts
from spanloom.text.overlaps import Layout
from spanloom.training.data.corpus import Corpus
from spanloom.training.data.distant import add_non_overlapping

DOUBTFUL = 0.5  # a find that is less probable is taken for no entity
RAW_PER_LABELLED = 10  # characters. This bounds the time that --adapt-to adds.
LONGEST_RAW = 1000  # characters. A longer text is drawn from in excerpts.
_TILED = 0.9  # spans that cover this share of the text are words or the like, and leave no room for O


def target_records(texts: Sequence[str], corpus: Corpus, weight: float, seed: int) -> list[Doc]:
    """The texts to adapt to, as records in which nothing is known yet."""
    labelled = {doc.text for doc in (*corpus.train, *corpus.dev)}
    cut = (
        text[start:end]
        for text in texts
        if text not in labelled
        for start, end in excerpts(text, LONGEST_RAW)
    )
    if not (new := list(dict.fromkeys(cut))):
        raise SpanloomError("every text given to --adapt-to is in the labelled data. Give it other texts.")
    drawn = [new[index] for index in np.random.default_rng(seed).permutation(len(new))]
    ends, most = np.cumsum(list(map(len, drawn))), RAW_PER_LABELLED * sum(map(len, labelled))
    if (kept := int(ends.searchsorted(most)) + 1) < len(drawn):
        warn(
            f"--adapt-to uses {ends[kept - 1]:,} of its {ends[-1]:,} characters, drawn by lot, "
            f"since that is {RAW_PER_LABELLED} times the labelled text."
        )
    return [Doc(text, covers=(), weight=weight) for text in drawn[:kept]]


def pseudo_labelled(docs: Sequence[Doc], teacher: Pipeline, config: Config, layout: Layout) -> list[Doc]:
    """The records, of which those that cover no label become the teacher's drafts.

    A confident find is a span, and a doubtful one a candidate. A match stays unless a span displaces it.
    """
    predictions = list(teacher(docs))
    finds = [span for doc in predictions for span in doc.spans]
    frequent = {(each.text, each.label) for each in discoveries(finds, config.min_score, config.min_count)}
    characters = sum(len(word) for doc in docs for word in doc.text.split())
    doubtful_from = DOUBTFUL if sum(len(span.text) for span in finds) < _TILED * characters else 0

    def is_sure(span: Span, score: float) -> bool:
        fits = not config.window or 3 * len(span.text) <= config.window  # as `windowing_for` requires
        return fits and score >= config.min_score and (span.text, span.label) in frequent

    def drafted(doc: Doc, prediction: Doc) -> Doc:
        scored = [(Span(*span.key, span.text), span.score or 0) for span in prediction.spans]
        sure = [span for span, score in scored if is_sure(span, score)]
        spans = add_non_overlapping(sure, doc.spans, layout)
        doubtful = [span for span, score in scored if score >= doubtful_from]
        candidates = add_non_overlapping(spans, doubtful, layout)[len(spans) :]
        return noted(replace(doc, spans=spans, candidates=candidates, covers=None), labelled_by="teacher")

    return [drafted(doc, p) if is_matched(doc) else doc for doc, p in zip(docs, predictions, strict=True)]
