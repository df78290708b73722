"""The report's plots."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.ticker import MaxNLocator, PercentFormatter, StrMethodFormatter

from spanloom.evaluation.evaluate.analysis import Analysis
from spanloom.language import say, sentences
from spanloom.metrics.scores import Counts
from spanloom.metrics.uncertainty import Ranking, Threshold
from spanloom.views.phrases import percent
from spanloom.views.plots import (
    BLUE,
    GREY,
    LINE,
    MAX_LABELS,
    ORANGE,
    UPRIGHT,
    Plot,
    svg,
    tick_labels,
    widest_label,
)

MAX_POINTS = 400


def label_plots(analysis: Analysis) -> Iterator[Plot]:
    if not analysis.labels:
        return
    shown = min(len(analysis.labels), MAX_LABELS)
    part = {"shown": shown, "total": len(analysis.labels)}
    is_part = shown < len(analysis.labels)
    rows = sorted(analysis.labels.items(), key=lambda row: (row[1].f1, -row[1].support))[:MAX_LABELS]
    which = [say("The {shown} labels with the lowest F1, of {total}.", **part)] * is_part
    note = sentences([say("The weakest label is at the bottom."), *which])
    yield Plot(
        say("Scores by label"), note, svg(partial(_labels, dict(rows)), (5.4, max(2.2, 1.3 + 0.27 * shown)))
    )

    errors = Counter({label: n.false_positives + n.false_negatives for label, n in analysis.labels.items()})
    labels = [*sorted(label for label, _ in errors.most_common(MAX_LABELS)), None]
    names = [*tick_labels(filter(None, labels)), say("(no span)")]
    across = max(5.0 - widest_label(names), 1.2 * LINE * len(names))  # the matrix itself
    upright = widest_label(names) * len(names) > across
    size = across + widest_label(names) + 0.4, 1 + 1.2 * LINE * len(names) + upright * widest_label(names)
    which = [say("The {shown} labels with the most errors, of {total}.", **part)] * is_part
    note = sentences([say("Overlapping spans are paired, whatever their boundaries."), *which])
    yield Plot(say("Confusion"), note, svg(partial(_confusion, analysis, labels, names, upright), size))


def model_plots(analysis: Analysis, history: Sequence[Mapping[str, Any]]) -> Iterator[Plot]:
    size = 3.6, 2.7
    if history:
        note = say("A dev loss that climbs means overfitting.")
        yield Plot(say("Training and dev loss"), note, svg(partial(_loss, history), size))
    if ranking := analysis._ranking:
        note = say(
            "Calibration error {error:.3f}. Larger dots hold more spans.", error=analysis.calibration_error
        )
        yield Plot(say("Reliability"), note, svg(partial(_reliability, ranking), size))
        note = say("As --min-score falls, from left to right.")
        yield Plot(
            say("Precision against recall"),
            note,
            svg(partial(_precision_recall, ranking, analysis.threshold), size),
        )


def _labels(labels: Mapping[str, Counts], axes: Axes) -> None:
    counts = labels.values()
    rows = range(len(labels))
    axes.barh(rows, [label.f1 for label in counts], 0.62, color="#c5d5f7", label="F1")
    axes.plot(
        [label.precision for label in counts],
        rows,
        "o",
        color=BLUE,
        ms=5,
        label=say("precision"),
        clip_on=False,
    )
    axes.plot(
        [label.recall for label in counts], rows, "D", color=ORANGE, ms=4, label=say("recall"), clip_on=False
    )
    axes.set_yticks(rows, tick_labels(labels))
    axes.secondary_yaxis(1.02).set_yticks(rows, [percent(label.f1) for label in counts])
    axes.set_xlim(0, 1)
    axes.tick_params("y", pad=6)
    axes.xaxis.set_major_formatter(PercentFormatter(1, 0))
    axes.grid(axis="x")
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3)


def _confusion(
    analysis: Analysis, labels: Sequence[str | None], names: Sequence[str], upright: bool, axes: Axes
) -> None:
    cells = np.array([[analysis.confusion.get((gold, guess), 0) for guess in labels] for gold in labels])
    diagonal = np.eye(len(labels), dtype=bool)
    # Two scales, or the diagonal would wash out the errors.
    for colours, counts in ("Blues", cells * diagonal), ("Oranges", cells * ~diagonal):
        scale = PowerNorm(0.7, 0, 5 * max(counts.max(), 1) / 2)
        axes.pcolormesh(np.ma.masked_equal(counts, 0), cmap=colours, norm=scale, edgecolor="white", lw=1)
    width = max(150 / len(labels), 72 * LINE)  # of a cell, in points, at the least
    for row, column in np.argwhere(cells):
        number = str(cells[row, column])
        axes.text(
            column + 0.5, row + 0.5, number, ha="center", va="center", size=min(9, 1.5 * width / len(number))
        )
    ticks = np.arange(len(labels)) + 0.5
    axes.set_xticks(ticks, names, **(UPRIGHT if upright else {}))
    axes.set_yticks(ticks, names)
    axes.set(xlabel=say("predicted"), ylabel=say("gold"), ylim=(len(labels), 0))


def _loss(history: Sequence[Mapping[str, Any]], axes: Axes) -> None:
    epochs = [line["epoch"] for line in history]
    for name, key, colour in (say("training"), "train_loss", BLUE), (say("dev"), "dev_loss", ORANGE):
        axes.plot(epochs, [line[key] for line in history], "o-", color=colour, ms=3, label=name)
    low, high = axes.dataLim.intervaly
    if high > 100 * low > 0:
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axes.minorticks_off()
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))
    axes.set(xlabel=say("epoch"), ylabel=say("loss"))
    axes.grid(axis="y")
    axes.legend()


def _reliability(ranking: Ranking, axes: Axes) -> None:
    scores, right, spans = np.array(ranking.reliability()).T
    axes.plot([0, 1], [0, 1], "--", color=GREY, lw=0.8)
    axes.plot(scores, right, color=BLUE, lw=1)
    axes.scatter(scores, right, 10 + 110 * spans / spans.max(), color=BLUE, clip_on=False)
    _percent_axes(axes, say("probability given"), say("spans that are right"))


def _precision_recall(ranking: Ranking, threshold: Threshold | None, axes: Axes) -> None:
    precision, recall = ranking.curve()
    points = np.unique(np.linspace(0, len(recall) - 1, MAX_POINTS).round().astype(int))
    axes.plot(recall[points], precision[points], "o-", color=BLUE, ms=3, markevery=[-1], clip_on=False)
    if threshold and threshold.min_score:
        name = f"--min-score {threshold.min_score}"
        axes.plot(threshold.recall, threshold.precision, "o", color=ORANGE, label=name, clip_on=False)
        axes.legend(loc="lower left")
    _percent_axes(axes, say("recall"), say("precision"))


def _percent_axes(axes: Axes, across: str, up: str) -> None:
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel=across, ylabel=up)
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_formatter(PercentFormatter(1, 0))
    axes.tick_params(pad=6)
    axes.grid()
