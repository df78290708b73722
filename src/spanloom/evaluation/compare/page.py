"""A comparison of presets as a page, with its plots."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from matplotlib.axes import Axes

from spanloom.evaluation.compare.standings import Standings
from spanloom.evaluation.compare.view import HEADINGS, cells, notes, recommendation
from spanloom.formats.writing import Writing
from spanloom.language import say
from spanloom.metrics.uncertainty import Interval
from spanloom.views.pages import render
from spanloom.views.phrases import in_bytes, in_seconds, rounded
from spanloom.views.plots import (
    BLUE,
    INK,
    PALE,
    Plot,
    svg,
    tick_labels,
)

TEMPLATE = Path(__file__).with_name("standings.html")


def write_standings(standings: Standings, path: Path) -> None:
    render(
        TEMPLATE,
        Writing(path, "html"),
        [],
        recommendation=recommendation(standings),
        headings=HEADINGS,
        rows=[(result, cells(result, standings)) for result in standings.presets.values()],
        best=standings.best,
        plots=list(_plots(standings)),
        notes=list(notes(standings)),
    )


def _plots(standings: Standings) -> Iterator[Plot]:
    height = 0.9 + 0.34 * len(standings.presets)
    note = say("The mean, its 95% interval, and a tick for each seed.")
    yield Plot("F1", note, svg(partial(_f1, standings), (5.4, height)))
    note = say("Blue in every plot: the best, and any that is shown to be as good.")
    yield Plot(say("Against the best"), note, svg(partial(_differences, standings), (5.4, height)))
    for title, note, figure, shown in (
        (say("Tagging speed"), say("Characters a second, on one core."), "characters_per_second", rounded),
        (say("Training time"), say("On one core."), "training_seconds", in_seconds),
        (say("Peak memory in training"), say("Of the whole process."), "training_memory", in_bytes),
        (say("Size on disk"), say("Of the model's folder."), "size", in_bytes),
    ):
        yield Plot(title, note, svg(partial(_costs, standings, figure, shown), (5.4, height - 0.5)))


def _f1(standings: Standings, axes: Axes) -> None:
    for row, (result, colour) in enumerate(
        zip(standings.presets.values(), _preset_rows(standings, axes), strict=True)
    ):
        _error_bar(axes, row, result.f1, result.f1_interval, colour)
        if len(result.runs) > 1:
            axes.plot([100 * run.f1 for run in result.runs], [row] * len(result.runs), "|", color=INK, ms=11)
    axes.set_xlabel(say("F1 on the test records"))


def _differences(standings: Standings, axes: Axes) -> None:
    axes.axvline(0, color=INK, lw=0.8)
    for row, (result, colour) in enumerate(
        zip(standings.presets.values(), _preset_rows(standings, axes), strict=True)
    ):
        _error_bar(axes, row, result.difference, result.difference_interval, colour)
    axes.set_xlabel(say("points of F1"))


def _costs(standings: Standings, figure: str, shown: Callable[[float], str], axes: Axes) -> None:
    values = [getattr(result, figure) for result in standings.presets.values()]
    bars = axes.barh(range(len(values)), values, 0.55, color=_preset_rows(standings, axes))
    axes.bar_label(bars, [shown(value) for value in values], padding=4)
    axes.margins(x=0.14)
    axes.set_xticks([])
    axes.spines["bottom"].set_visible(False)


def _preset_rows(standings: Standings, axes: Axes) -> list[str]:
    """Give each preset a row, and return the rows' colours."""
    axes.set_yticks(range(len(standings.presets)), tick_labels(standings.presets))
    axes.set_ylim(len(standings.presets) - 0.5, -0.5)
    return [BLUE if result.as_good else PALE for result in standings.presets.values()]


def _error_bar(axes: Axes, row: int, rate: float, interval: Interval, colour: str) -> None:
    axes.hlines(row, 100 * interval.low, 100 * interval.high, color=colour, lw=2)
    axes.plot(100 * rate, row, "o", color=colour, ms=6)
    axes.grid(True, axis="x")
