"""Spans, which may nest and cross, as a tree of marks, which may only nest."""

from collections import defaultdict
from dataclasses import dataclass, field

from spanloom.errors import SpanloomError
from spanloom.text.doc import Doc, Span, place

MAX_DEPTH = 100


@dataclass(slots=True)
class Mark:
    """A span, or one piece of a span that is cut where another, which it crosses, ends."""

    span: Span
    parts: list["Mark | str"] = field(default_factory=list)
    resumed: bool = False  # an earlier piece has the span's start
    cut: bool = False  # a later piece has its end
    height: int = 0  # the levels of marks within it


def marked(doc: Doc, number: int = 0) -> list[Mark | str]:
    starting: dict[int, list[Mark]] = defaultdict(list)
    text, ends = doc.text, {len(doc.text)}
    for span in {span.key: span for span in doc.spans}.values():
        starting[span.start].append(Mark(span))
        ends.add(span.end)

    root = Mark(Span(0, len(text), ""))
    stack, position = [root], 0
    for offset in sorted(ends | starting.keys()):
        if offset > position:
            stack[-1].parts.append(text[position:offset])
        position, opening = offset, starting[offset]
        while any(mark.span.end == offset for mark in stack[1:]):
            closed = stack.pop()
            stack[-1].height = max(stack[-1].height, closed.height + 1)
            if closed.span.end > offset:
                closed.cut = True
                opening.append(Mark(closed.span, resumed=True))
        for mark in sorted(opening, key=lambda mark: -mark.span.end):
            stack[-1].parts.append(mark)
            stack.append(mark)
        if len(stack) > 1 + MAX_DEPTH:
            raise SpanloomError(
                f"{place(doc, number)}: over {MAX_DEPTH} spans overlap at character {offset}, "
                "which is more than can be shown. Leave this record out."
            )
    return root.parts
