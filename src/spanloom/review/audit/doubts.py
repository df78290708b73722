"""Where a model disagrees with a record's labels, and how likely it finds each side."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import repeat

import numpy as np

from spanloom.chain import Chain, Scores, expectations
from spanloom.chain.logspace import Floats
from spanloom.metrics.comparison import Mistake, compare
from spanloom.metrics.scores import judged
from spanloom.review.audit.suspects import Doubt, LabelQuality
from spanloom.tagging.decoder import BATCH_UNITS, Decoder
from spanloom.tagging.features.featurizer import batches_by_length, padded_index
from spanloom.tagging.pipeline import Pipeline
from spanloom.text.chunks import chunks
from spanloom.text.doc import Doc
from spanloom.text.overlaps import Layout
from spanloom.text.units import Indices, Units
from spanloom.training.data.allowed_tags import AllowedTags
from spanloom.training.data.corpus import trimmed
from spanloom.training.data.examples import ExampleBuilder

_MIN_LOG_PROBABILITY = -50.0


def label_quality(decoder: Decoder, docs: Iterable[Doc], threads: int = 1) -> Iterator[LabelQuality]:
    """Spans of labels that the model lacks are not judged."""
    for chunk in chunks(docs, 1024):
        given = trimmed(chunk)
        yield from _chunk_quality(decoder, given, list(Pipeline(decoder)(given, threads)))


def _chunk_quality(decoder: Decoder, given: Sequence[Doc], found: Sequence[Doc]) -> Iterator[LabelQuality]:
    layout = Layout([head.scope for head in decoder.heads])
    known, builder = set(layout.labels), ExampleBuilder(decoder.windowing, decoder.featurizer, layout)
    suggested = [
        replace(doc, spans=[s for s, _ in judged(doc, guess)])
        for doc, guess in zip(given, found, strict=True)
    ]
    mistakes: list[tuple[int, Mistake]] = []
    places = []  # for each mistake: its passage, and its start and end there
    owners: list[int] = []  # for each passage, the index of its record
    for number, (doc, guess) in enumerate(zip(given, found, strict=True)):
        windows = list(decoder.windowing(doc.text))
        own_ends = np.array([window.own_end for window in windows])
        for mistake in compare(doc, guess).mistakes:
            if not mistake.gold or mistake.gold.label in known:
                start, end = mistake.extent
                at = min(int(own_ends.searchsorted(start, "right")), len(windows) - 1)
                mistakes.append((number, mistake))
                places.append((len(owners) + at, start - windows[at].start, end - windows[at].start))
        owners += [number] * len(windows)

    passages = list(builder.passages(given))
    units, ranges = (
        decoder.featurizer.feature_keys(passages).units,
        np.array(places, np.int64).reshape(-1, 3),
    )
    local = np.column_stack([ranges[:, 0], *units.touched(ranges)])
    whole = np.column_stack([np.arange(len(passages)), units.bounds[:-1], units.bounds[1:]])
    sides, totals = np.zeros((2, len(mistakes))), np.zeros(len(passages))
    heads = decoder.heads, decoder.scores(passages), builder(given).heads, builder(suggested).heads
    for head, scores, *allowed in zip(*heads, strict=True):
        own = np.flatnonzero([any(s.label in head.scope.numbers for s in each.spans) for _, each in mistakes])
        local_rows = local[own] + [0, 0, head.scope.scheme == "bio"]  # in BIO the next tag ends a span
        log_z = _log_z(head.chain, scores, units, allowed[0], whole * [1, 0, 0])
        totals += _log_z(head.chain, scores, units, allowed[0], whole) - log_z
        for side, tags in zip(sides, allowed, strict=True):
            side[own] += _log_z(head.chain, scores, units, tags, local_rows) - log_z[local_rows[:, 0]]

    doubts: list[list[Doubt]] = [[] for _ in given]
    for (number, mistake), ours, theirs in zip(
        mistakes, *np.exp(sides.clip(_MIN_LOG_PROBABILITY, 0)).tolist(), strict=True
    ):
        if decoder.mention_classifier and mistake.predicted:  # the chain scores only domains
            theirs = max(min(theirs, mistake.predicted.score or 0), np.exp(_MIN_LOG_PROBABILITY))
            ours = max(min(ours, 1 - theirs), np.exp(_MIN_LOG_PROBABILITY))
        doubts[number].append(Doubt(mistake.gold, mistake.predicted, ours, theirs))
    log_probabilities = np.bincount(
        np.array(owners, np.int64), totals.clip(_MIN_LOG_PROBABILITY, 0), len(given)
    )
    yield from map(LabelQuality, doubts, log_probabilities.tolist(), repeat(decoder.heads[0].calibration))


def _log_z(chain: Chain, scores: Scores, units: Units, allowed: AllowedTags, ranges: Indices) -> Floats:
    """For each range (passage, first unit, stop): the passage's log Z, constrained to `allowed` there."""
    firsts, lengths = units.bounds[ranges[:, 0]], units.lengths[ranges[:, 0]]
    log_z = np.zeros(len(ranges))
    for rows in batches_by_length(lengths, 8 * BATCH_UNITS):
        index = padded_index(firsts[rows], lengths[rows])
        free = (index < ranges[rows, 1:2]) | (index >= ranges[rows, 2:3])
        kept = np.where(allowed.tag_sets[allowed.choices[index]] | free[:, :, None], scores[index], -np.inf)
        log_z[rows] = expectations(chain, kept, lengths[rows], 0.0).value
    return log_z
