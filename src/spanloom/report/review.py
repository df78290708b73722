"""The words and rows of an audit, a merge, an agreement and a drift, for the terminal and the page."""

from collections.abc import Iterator, Sequence

from spanloom.curation.merge import Merged
from spanloom.curation.suspects import Audit
from spanloom.errors import count, some
from spanloom.metrics.agreement import Agreement, Difference
from spanloom.metrics.drift import Drift, Signal
from spanloom.report.phrases import percent
from spanloom.text.doc import place

Rows = tuple[Sequence[str], list[tuple[Sequence[str], bool]]]  # headings, and each row's cells and alarm

_MEASURES = {"length": "median characters", "confidence": "median probability"}


def audit_verdict(audit: Audit) -> str:
    kinds = ", ".join(f"{n:,} {kind}" for kind, n in audit.kinds.items() if n)
    estimate = f"Roughly {percent(audit.wrong_share)}% of {count(audit.records, 'record')} look wrong"
    return f"{estimate}: {kinds}." if kinds else f"{estimate}."


def merge_lines(merged: Merged, limit: int) -> Iterator[str]:
    yield from _difference_lines(merged.changed[:limit])
    if len(merged.changed) > limit:
        yield f"… and {len(merged.changed) - limit:,} more, which --json lists"
    yield from (f"conflict: {conflict}" for conflict in merged.conflicts)
    yield (
        f"{len(merged.changed):,} changed, {merged.confirmed:,} confirmed, {merged.added:,} added, "
        f"{merged.unreviewed:,} not reviewed, {count(len(merged.conflicts), 'conflict')}."
    )


def agreement_lines(agreement: Agreement) -> Iterator[str]:
    yield from _difference_lines(agreement.differences)
    yield "By label: " + ", ".join(f"{label} {percent(f1)}" for label, f1 in agreement.labels.items())
    interval = (
        " (95% interval {} to {})".format(*map(percent, agreement.interval)) if agreement.interval else ""
    )
    yield (
        f"Agreement: F1 {percent(agreement.f1)}{interval}. "
        f"The labels differ in {len(agreement.differences):,} of {count(agreement.records, 'record')}."
    )


def drift_verdict(drift: Drift) -> str:
    moved = f"drift in {some([s.name for s in drift.alarms])}" if drift.drifted else "no drift"
    verdict = f"{count(drift.records, 'text')}: {moved}."
    if drift.precision is None:
        return f"{verdict} The model finds nothing in them."
    usual = "" if drift.usual_precision is None else f", against a usual {percent(drift.usual_precision)}"
    caveat = " After a drift that tends to be too high: check it with --sample." * drift.drifted
    return f"{verdict} The probabilities put precision at {percent(drift.precision)}{usual}.{caveat}"


def signal_rows(drift: Drift) -> Rows:
    rows: list[tuple[Sequence[str], bool]] = []
    for signal in sorted(drift.signals, key=lambda signal: not signal.alarm):
        moved = (
            "risen" if signal.now > signal.usual else "fallen" if signal.now < signal.usual else "moved"
        ) * signal.alarm
        figures = _figure(signal, signal.usual), _figure(signal, signal.now)
        rows.append(
            ([signal.name, measure(signal), *figures, moved, ", ".join(signal.examples)], signal.alarm)
        )
    return ("signal", "as", "usual", "now", "alarm", "examples"), rows


def group_rows(drift: Drift, by: str) -> Rows:
    rows: list[tuple[Sequence[str], bool]] = []
    for name, group in drift.groups.items():
        precision = "" if group.precision is None else percent(group.precision)
        rows.append(
            ([name, f"{group.records:,}", precision, some([s.name for s in group.alarms], 5)], group.drifted)
        )
    return (by, "texts", "precision", "alarms"), rows


def measure(signal: Signal) -> str:
    return "in 1,000 characters" if signal.name.startswith("label ") else _MEASURES.get(signal.name, "share")


def _figure(signal: Signal, value: float) -> str:
    return (
        f"{percent(value)}%"
        if measure(signal) == "share"
        else f"{value:,.0f}"
        if signal.name == "length"
        else f"{value:.2f}"
    )


def _difference_lines(differences: Sequence[Difference]) -> Iterator[str]:
    for each in differences:
        edited = ["the text was edited"] if each.first.text != each.second.text else list(each.lines())
        yield f"{place(each.first, each.number)}: {'; '.join(edited) or 'the labelling is now more complete'}"
