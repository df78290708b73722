"""The style of all plots, and drawing one as SVG whose text stays text, in the browser's own fonts."""

import io
import re
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from rich.cells import cell_len, chop_cells

from spanloom.language import Phrase
from spanloom.views.phrases import printable
from spanloom.views.switch import translation

MAX_LABELS = 20
MAX_NAME_CELLS = 28  # a Chinese character takes two
CELL, LINE = 0.08, 0.19  # inches that a name needs, for each cell of its width and for its height
INK, GREY, PALE, RULE, BLUE, ORANGE = "#1f2733", "#667085", "#98a2b3", "#e4e7ec", "#2f62d6", "#e8833a"
UPRIGHT: dict[str, Any] = {"rotation": 90, "ha": "right", "va": "center", "rotation_mode": "anchor"}
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "spanloom",  # the same figures give the same bytes
    "text.parse_math": False,  # a label may hold dollar signs
    "font.size": 9,
    "legend.frameon": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    **dict.fromkeys(("text.color", "xtick.color", "ytick.color"), INK),
    **dict.fromkeys(("axes.edgecolor", "grid.color"), RULE),
    "axes.labelcolor": GREY,
}


@dataclass(frozen=True)
class Plot:
    title: str
    note: str
    svg: str


def svg(draw: Callable[[Axes], None], inches: tuple[float, float]) -> str:
    """Call `draw` on a new figure of that width and height, and return it as an `<svg>` element.

    It is laid out once, in English. The page swaps its phrases, whose Chinese must fit in the same room.
    """
    drawing = io.StringIO()
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # here glyphs are measured, never drawn
        figure = Figure(inches, layout="constrained")
        draw(figure.subplots())
        phrases = [text for text in figure.findobj(Text) if isinstance(text.get_text(), Phrase)]
        for number, text in enumerate(phrases):
            text.set_gid(f"phrase-{number}")
        figure.savefig(drawing, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    content = re.sub(
        r'<g id="phrase-(\d+)">\s*<text',
        lambda match: f"<g><text{translation(phrases[int(match[1])].get_text())}",
        drawing.getvalue().partition("<svg")[2],
    )
    return f'<svg style="max-width: {115 * inches[0]:.0f}px"{content}'


def tick_labels(labels: Iterable[str]) -> list[str]:
    """Users' labels on one line each, and short enough for an axis."""
    return [
        label if isinstance(label, Phrase) else _short(" ".join(printable(label).split())) for label in labels
    ]


def _short(name: str) -> str:
    """Cut out the middle, since long labels tend to be paths that differ at their ends."""
    if cell_len(name) <= MAX_NAME_CELLS:
        return name
    half = MAX_NAME_CELLS // 2
    return f"{chop_cells(name, half - 2)[0]}…{chop_cells(name[::-1], half)[0][::-1]}"


def widest_label(names: Iterable[str]) -> float:
    """In inches."""
    return CELL * max(map(cell_len, names))
