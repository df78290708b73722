"""The compiled loops. They are serial and release the GIL; threads come from a pool above them.

Only legal moves are visited. `runs` lists them as (source, first target, stop), so an inner loop
goes over neighbouring tags and is vectorised; its unsigned type spares a check for negative indices.

Sums are taken in probability space and rescaled at each unit, which keeps `exp` out of the inner
loops. That is exact while nothing underflows. A row where something might gets NaN, to be redone
in log space.
"""

import math
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

# A message, a move and a unit's score, each at its floor, still multiply to a normal float64.
LOWEST_LOG_WEIGHT = -170.0
LOWEST_MESSAGE = 1e-150


def compiled(function: Function) -> Function:
    # These two flags let sums be vectorised; the others of fastmath would assume away infinities.
    options: dict[str, Any] = {"nogil": True, "fastmath": {"reassoc", "contract"}, "error_model": "numpy"}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # nowhere to write a cache, so compile in every process
        return cast(Function, numba.njit(**options)(function))


@compiled
def viterbi(
    runs: Array, moves: Array, start: Array, end: Array, scores: Array, lengths: Array, paths: Array
) -> None:
    _, width, tags = scores.shape
    best = np.empty((width, tags))
    for row, length in enumerate(lengths):
        for unit in range(length):
            for tag in range(tags):
                best[unit, tag] = -np.inf if unit else start[tag]
            for run in range(len(runs) if unit else 0):
                source = runs[run, 0]
                before = best[unit - 1, source]
                for tag in range(runs[run, 1], runs[run, 2]):
                    best[unit, tag] = max(best[unit, tag], before + moves[source, tag])
            for tag in range(tags):
                best[unit, tag] += scores[row, unit, tag]
        # Finding the winner again along one path is cheaper than recording it for every move.
        following = 0
        for unit in range(length - 1, -1, -1):
            top, winner = -np.inf, 0
            for tag in range(tags):
                score = best[unit, tag] + (end[tag] if unit == length - 1 else moves[tag, following])
                if score > top:
                    top, winner = score, tag
            paths[row, unit] = following = winner


@compiled
def _forward(runs: Array, moves: Array, start: Array, end: Array, scores: Array, work: Array) -> float:
    """Fill `work` with one row's rescaled unit weights, its forward messages and its last backward
    message, and return log Z."""
    length, tags = scores.shape
    emit, forward, backward = work[0], work[1], work[2]
    log_z = 0.0
    for unit in range(length):
        for tag in range(tags):
            forward[unit, tag] = 0.0 if unit else start[tag]
        for run in range(len(runs) if unit else 0):
            source = runs[run, 0]
            before = forward[unit - 1, source]
            if before > 0:
                for tag in range(runs[run, 1], runs[run, 2]):
                    forward[unit, tag] += before * moves[source, tag]
        top, total = -np.inf, 0.0
        for tag in range(tags):
            if forward[unit, tag] > 0 and scores[unit, tag] > top:
                top = scores[unit, tag]
        for tag in range(tags):
            emit[unit, tag] = 0.0
            if forward[unit, tag] > 0 and scores[unit, tag] != -np.inf:
                if not scores[unit, tag] - top > LOWEST_LOG_WEIGHT:
                    return np.nan
                emit[unit, tag] = math.exp(scores[unit, tag] - top)
            forward[unit, tag] *= emit[unit, tag]
            total += forward[unit, tag]
        if total == 0:
            return np.nan
        for tag in range(tags):
            emit[unit, tag] /= total
            forward[unit, tag] /= total
            if 0 < forward[unit, tag] < LOWEST_MESSAGE:
                return np.nan
        log_z += top + math.log(total)
    total = 0.0
    for tag in range(tags):
        total += forward[length - 1, tag] * end[tag]
    if total == 0:
        return np.nan
    for tag in range(tags):
        backward[length - 1, tag] = end[tag] / total
    return log_z + math.log(total)


@compiled
def _backward(runs: Array, moves: Array, length: int, work: Array, weight: float, pairs: Array) -> None:
    """Fill in the other backward messages. `pairs * moves` gains `weight` times the expected moves."""
    emit, forward, backward = work[0], work[1], work[2]
    tags = len(moves)
    ahead = np.empty(tags)
    for unit in range(length - 2, -1, -1):
        for tag in range(tags):
            ahead[tag] = emit[unit + 1, tag] * backward[unit + 1, tag]
            backward[unit, tag] = 0.0
        for run in range(len(runs)):
            source = runs[run, 0]
            if forward[unit, source] > 0:
                total = 0.0
                for tag in range(runs[run, 1], runs[run, 2]):
                    total += moves[source, tag] * ahead[tag]
                backward[unit, source] += total
                if weight != 0:
                    before = weight * forward[unit, source]
                    for tag in range(runs[run, 1], runs[run, 2]):
                        pairs[source, tag] += before * ahead[tag]


@compiled
def expect(
    runs: Array,
    moves: Array,
    start: Array,
    end: Array,
    scores: Array,
    lengths: Array,
    weights: Array,
    log_z: Array,
    marginals: Array,
    pairs: Array,
) -> None:
    _, width, tags = scores.shape
    work = np.empty((3, width, tags))
    for row, length in enumerate(lengths):
        if length == 0:
            continue
        log_z[row] = _forward(runs, moves, start, end, scores[row, :length], work)
        if not math.isnan(log_z[row]):
            _backward(runs, moves, length, work, weights[row], pairs)
            for unit in range(length):
                for tag in range(tags):
                    marginals[row, unit, tag] = weights[row] * work[1, unit, tag] * work[2, unit, tag]


@compiled
def match(
    runs: Array,
    moves: Array,
    start: Array,
    end: Array,
    scores: Array,
    lengths: Array,
    patterns: Array,
    probabilities: Array,
) -> None:
    _, width, tags = scores.shape
    work = np.empty((3, width, tags))
    emit, forward, backward = work[0], work[1], work[2]
    current, exact = -1, False
    for index in range(len(patterns)):
        row, begin, stop, tag, inner, last = patterns[index]
        if row != current:
            current = row
            exact = not math.isnan(_forward(runs, moves, start, end, scores[row, : lengths[row]], work))
            if exact:
                _backward(runs, moves, lengths[row], work, 0.0, moves)
        if not exact:
            probabilities[index] = np.nan
            continue
        reached = forward[begin, tag]
        for unit in range(begin + 1, stop):
            following = last if unit == stop - 1 else inner
            reached *= moves[tag, following] * emit[unit, following]
            tag = following
        rest = backward[stop - 1, tag]
        if stop < lengths[row]:
            rest -= moves[tag, inner] * emit[stop, inner] * backward[stop, inner]
        probabilities[index] = reached * rest
