"""Tagged text and score tables for a terminal."""

import re
import zlib

from rich import box
from rich.table import Table
from rich.text import Text

from spanloom.metrics.scores import Average, Counts, Evaluation
from spanloom.text.doc import Doc

_COLOURS = ("cyan", "green", "yellow", "magenta", "blue", "red", "bright_cyan", "bright_magenta")
_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def literal(text: str, style: str = "") -> Text:
    """Users' text, with no markup in it read and no control code passed to the terminal."""
    return Text(_UNPRINTABLE.sub("\ufffd", text.replace("\r\n", "\n")), style)


def highlighted(doc: Doc) -> Text:
    """Each span as `[text label score]`, which still reads where there is no colour."""
    marks = []
    for number, span in enumerate(sorted(doc.spans, key=lambda span: (span.start, -span.end))):
        score = "" if span.score is None else f" {span.score:.2f}"
        marks += [(span.start, 1, number, "[", span), (span.end, 0, -number, f" {span.label}{score}]", span)]
    shown, position = Text(), 0
    colours: list[str] = []
    for offset, opens, _, mark, span in sorted(marks):
        colour = _COLOURS[zlib.crc32(ascii(span.label).encode()) % len(_COLOURS)]
        shown.append(literal(doc.text[position:offset], f"bold {colours[-1]}" if colours else ""))
        shown.append(literal(mark, f"dim {colour}"))
        colours, position = [*colours, colour] if opens else colours[:-1], offset
    return shown + literal(doc.text[position:])


def score_table(scores: Evaluation) -> Table:
    table = Table("label", box=box.SIMPLE_HEAD)
    table.caption, table.caption_justify = f"  exact spans, {scores.mode} mode", "left"
    table.columns[0].overflow = "fold"
    for heading in ("precision", "recall", "F1", "gold spans"):
        table.add_column(heading, justify="right")

    def add(name: str, rates: Counts | Average, support: int, style: str = "") -> None:
        percentages = (f"{100 * rate:.1f}" for rate in (rates.precision, rates.recall, rates.f1))
        table.add_row(literal(name), *percentages, f"{support:,}", style=style)

    for label, counts in scores.labels.items():
        add(label, counts, counts.support)
    table.add_section()
    add("micro", scores, scores.support, "bold")
    add("macro", scores.macro, scores.support)
    return table
