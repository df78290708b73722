"""The page on which a person checks what was hidden, and the near misses."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from spanloom.corpus.mask.masking import Masking, Shown
from spanloom.files import PathLike
from spanloom.text.doc import Doc, Span
from spanloom.views.pages import PageBudget, page_output, render

TEMPLATE = Path(__file__).with_name("masked.html")


def write_page(docs: Sequence[Doc], masking: Masking, path: PathLike) -> None:
    """If the page cannot hold every record, it keeps those with near misses."""
    shown = [list(masking.shown(doc)) for doc in docs]
    budget, records = PageBudget(), []
    for number in sorted(range(len(docs)), key=lambda n: not any(each.near_misses for each in shown[n])):
        views = [(each.column, _view(each, masking)) for each in shown[number]]
        if budget.take(*(view for _, view in views)):
            records.append((number, docs[number], views))
    everything = [each for strings in shown for each in strings]
    render(
        TEMPLATE,
        page_output(path),
        {find.label for each in everything for find in (*each.hidden, *each.near_misses)},
        records=sorted(records, key=lambda record: record[0]),
        total=len(docs),
        hidden=Counter(find.label for each in everything for find in each.hidden),
        near_misses=sum(len(each.near_misses) for each in everything),
    )


def _view(shown: Shown, masking: Masking) -> Doc:
    hidden = (Span(f.start, f.end, f.label, meta={"value": masking.stand_in(f)}) for f in shown.hidden)
    return Doc(
        shown.text, [*hidden, *(Span(f.start, f.end, f.label, score=f.score) for f in shown.near_misses)]
    )
