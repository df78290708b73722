"""Tagged text as a page."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from spanloom.errors import SpanloomError, quote
from spanloom.formats.writing import Writing, missing_labels
from spanloom.language import say
from spanloom.text.doc import Doc, is_record
from spanloom.views import pages
from spanloom.views.pages import PageBudget, render

TEMPLATE = Path(__file__).with_name("tagged.html")


def write_tagged(docs: Iterable[Doc], writing: Writing) -> None:
    if not 0 <= writing.review_below <= 1:
        raise SpanloomError(f"--review-below is a probability from 0 to 1, not {writing.review_below}.")
    budget, records, total = PageBudget(), [], 0
    limit = f"{pages.MAX_RECORDS:,} records, {pages.MAX_CHARACTERS:,} characters or {pages.MAX_SPANS:,} spans"
    for doc in docs:
        if not isinstance(doc, Doc):
            raise TypeError(f"only Docs can be written, not {quote(doc)}")
        if not is_record(doc):
            continue
        total += 1
        if budget.take(doc):
            records.append((total - 1, doc))
        else:
            writing.lose(doc, total - 1, f"the text past a page's limit of {limit}")
    labels = Counter(span.label for _, doc in records for span in doc.spans)
    render(
        TEMPLATE,
        writing,
        labels,
        records=records,
        total=total,
        doubtful_keys=_doubtful,
        missing=lambda doc: [
            say("no {label}", label=label) for label in missing_labels(doc, writing.require)
        ],
        spans=labels,
        below=writing.review_below,
        scored=any(span.score is not None for _, doc in records for span in doc.spans),
        uncalibrated=not all(doc.calibrated for _, doc in records),
    )
    writing.finish()


def _doubtful(doc: Doc, below: float) -> set[tuple[int, int, str]]:
    scored = ((span, span.score) for span in doc.spans if span.score is not None)
    return {span.key for span, score in scored if score < below or not doc.calibrated}
