"""An audit in words, and as a page."""

from itertools import takewhile
from pathlib import Path

from spanloom.files import PathLike
from spanloom.language import Phrase, counted, joined, say
from spanloom.review.audit.suspects import Audit, kind_name
from spanloom.views.pages import PageBudget, page_output, render
from spanloom.views.phrases import percent

TEMPLATE = Path(__file__).with_name("audit.html")


def audit_summary(audit: Audit) -> Phrase:
    wrong, records = sum(audit.kinds.values()), counted(audit.records, "record")
    if not wrong:
        return say("None of {records} look wrong to the model.", records=records)
    kinds = (say("{records:,} {kind}", records=n, kind=kind_name(k)) for k, n in audit.kinds.items() if n)
    found = say(
        "Roughly {wrong:,} of {records} look wrong ({share}%): {kinds}.",
        wrong=wrong,
        records=records,
        share=percent(wrong / audit.records),
        kinds=joined(say(", "), kinds),
    )
    if 2 * wrong <= audit.records:
        return found
    return say("{found} With so many, the model is probably too weak, or labels by other rules.", found=found)


def write_audit(audit: Audit, path: PathLike) -> None:
    budget = PageBudget()
    suspects = list(takewhile(lambda each: budget.take(each.doc, each.suggestion), audit.suspects))
    labels = (span.label for each in suspects for span in (*each.doc.spans, *each.suggestion.spans))
    render(
        TEMPLATE,
        page_output(path),
        labels,
        audit=audit,
        kinds={kind: kind_name(kind) for kind in audit.kinds},
        suspects=suspects,
        wrong=sum(audit.kinds.values()),
        summary=audit_summary(audit),
    )
