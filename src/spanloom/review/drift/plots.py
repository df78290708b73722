"""Each signal's trend across the groups."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from spanloom.language import say
from spanloom.review.drift.signals import TOO_FEW, Drift
from spanloom.review.drift.view import measure, signal_name
from spanloom.views.plots import (
    BLUE,
    MAX_LABELS,
    ORANGE,
    PALE,
    UPRIGHT,
    Plot,
    svg,
    tick_labels,
    widest_label,
)

MAX_GROUP_NAMES = 31


def trend_plots(drift: Drift) -> Iterator[Plot]:
    """The general signals, and the labels that have moved anywhere."""
    groups = drift.groups
    size = 5.4, 2 + widest_label(tick_labels(groups))
    if drift.precision is not None:
        points = [(group.precision, False) for group in groups.values()]
        note = say("As the probabilities have it.")
        yield Plot(say("precision"), note, svg(partial(_trend, groups, points, drift.usual_precision), size))
    moved = {signal.name for group in (drift, *groups.values()) for signal in group.alarms}
    signals = [s for s in drift.signals if s.name in moved or not s.name.startswith("label ")]
    for signal in signals[:MAX_LABELS]:
        points = [
            next(((s.now, s.alarm) for s in group.signals if s.name == signal.name), (None, False))
            for group in groups.values()
        ]
        yield Plot(
            signal_name(signal), measure(signal), svg(partial(_trend, groups, points, signal.usual), size)
        )


def _trend(
    groups: Mapping[str, Drift], points: Sequence[tuple[float | None, bool]], usual: float | None, axes: Axes
) -> None:
    values = np.array([value for value, _ in points], float)
    edges = [ORANGE if alarm else BLUE for _, alarm in points]
    fills = ["white" if g.status == TOO_FEW else edge for g, edge in zip(groups.values(), edges, strict=True)]
    axes.plot(values, color=BLUE, lw=1.5)
    axes.scatter(range(len(values)), values, 18, fills, edgecolors=edges, zorder=3, clip_on=False)
    if usual is not None:
        axes.axhline(usual, color=PALE, ls="--", lw=1)
    step = -(-len(groups) // MAX_GROUP_NAMES)
    axes.set_xticks(range(0, len(groups), step), tick_labels(groups)[::step], size=7, **UPRIGHT)
    axes.set_ylim(0, 1.15 * np.nanmax([*values, usual or 0, 1e-3]))
    axes.grid(axis="y")
