"""A drift in words and rows, which the terminal and the page share."""

from collections.abc import Iterable, Iterator, Sequence

from rich import box
from rich.table import Column, Table

from spanloom.language import Phrase, counted, joined, listed, say, sentences
from spanloom.review.drift.signals import FEW_RECORDS, MIN_RECORDS, TOO_FEW, Drift, Signal
from spanloom.views.phrases import percent
from spanloom.views.terminal import literal

Rows = tuple[Sequence[str], list[tuple[Sequence[str], bool]]]  # headings, and each row's cells and alarm

_MEASURES = {"length": say("typical characters"), "confidence": say("typical probability")}
_MOST_DECIMALS = 6


def drift_title(drift: Drift) -> Phrase:
    if 0 < len(drift.drifted_groups) < len(drift.groups):
        return say("Drift in {groups}", groups=listed(drift.drifted_groups, 3))
    if drift.drifted:
        return say("The text has drifted")
    if drift.status == TOO_FEW:
        return say("Too few texts to tell")
    if small := _small_groups(drift):
        groups = counted(len(drift.groups), "group")
        return say("Too few texts to tell for {small:,} of {groups}", small=len(small), groups=groups)
    return _no_drift(drift).capitalize()


def drift_summary(drift: Drift) -> Phrase:
    return sentences((_finding(drift), *_group_findings(drift), *_precision(drift)))


def signal_rows(drift: Drift) -> Rows:
    rows: list[tuple[Sequence[str], bool]] = []
    for signal in sorted(drift.signals, key=lambda signal: not signal.alarm):
        moved = (say("risen") if signal.now > signal.usual else say("fallen")) if signal.alarm else ""
        examples = joined(say("list|, "), signal.examples)
        rows.append(
            ([signal_name(signal), measure(signal), *_figures(signal), moved, examples], signal.alarm)
        )
    return (say("signal"), say("as"), say("usual"), say("now"), say("alarm"), say("examples")), rows


def group_rows(drift: Drift) -> Rows:
    rows: list[tuple[Sequence[str], bool]] = []
    for name, group in drift.groups.items():
        precision = "" if group.precision is None else percent(group.precision)
        changes = [joined(" ", [signal_name(each), " → ".join(_figures(each))]) for each in group.alarms]
        finding = listed(changes, 5) or (
            say("too few to tell") if group.status == TOO_FEW else _no_drift(group)
        )
        rows.append(([name, f"{group.records:,}", precision, finding], group.drifted))
    return (drift.by or "", say("texts"), say("precision"), say("finding")), rows


def signal_name(signal: Signal) -> Phrase:
    label = signal.name.removeprefix("label ")
    return say(signal.name) if label == signal.name else say("label {label}", label=label)


def measure(signal: Signal) -> Phrase:
    if signal.name.startswith("label "):
        return say("in 1,000 characters")
    return _MEASURES.get(signal.name, say("share"))


def _finding(drift: Drift) -> Phrase:
    texts = counted(drift.records, "text")
    if drift.alarms:
        signals = listed(list(map(signal_name, drift.alarms)))
        return say("{texts}: drift in {signals}.", texts=texts, signals=signals)
    if drift.drifted:
        return say("{texts}: drift, in part of them.", texts=texts)
    if drift.records < MIN_RECORDS:
        return say(
            "{texts}: too few to tell. It takes {least}, and better some hundreds.",
            texts=texts,
            least=MIN_RECORDS,
        )
    if drift.status == TOO_FEW:
        return say(
            "{texts}, against only {usual} known to be usual: too few to tell. Give --reference more.",
            texts=texts,
            usual=counted(drift.usual_records, "text"),
        )
    if _small_groups(drift):
        return say("{texts} as a whole: {finding}.", texts=texts, finding=_no_drift(drift))
    return say("{texts}: {finding}.", texts=texts, finding=_no_drift(drift))


def _group_findings(drift: Drift) -> Iterator[Phrase]:
    groups = counted(len(drift.groups), "group")
    if drifted := drift.drifted_groups:
        yield say(
            "By {field}, {drifted:,} of {groups} drifted: {names}.",
            field=drift.by,
            drifted=len(drifted),
            groups=groups,
            names=listed(drifted),
        )
    if drift.status != TOO_FEW and (small := _small_groups(drift)):
        yield say(
            "In {small:,} of {groups} the texts are too few to tell: {names}.",
            small=len(small),
            groups=groups,
            names=listed(small, 5),
        )


def _no_drift(drift: Drift) -> Phrase:
    """How to say that there is no alarm, without claiming more than was tested."""
    if not any(signal.name.startswith("label ") for signal in drift.signals):
        signals = joined(say(" or "), map(signal_name, drift.signals))
        return say("no drift seen in {signals}, which is all that could be compared", signals=signals)
    few = min(drift.records, drift.usual_records) < FEW_RECORDS
    return say("no drift seen, on few texts") if few else say("no drift")


def _small_groups(drift: Drift) -> list[str]:
    return [name for name, group in drift.groups.items() if group.status == TOO_FEW]


def _precision(drift: Drift) -> Iterator[Phrase]:
    if drift.precision is None:
        yield say("Precision cannot be estimated without spans that have calibrated probabilities.")
    elif drift.records >= MIN_RECORDS:
        precision = percent(drift.precision)
        if drift.usual_precision is None:
            yield say("The probabilities put precision at {precision}.", precision=precision)
        else:
            yield say(
                "The probabilities put precision at {precision}, against a usual {usual}.",
                precision=precision,
                usual=percent(drift.usual_precision),
            )
        if drift.drifted:
            yield say("After a drift that tends to be too high: check it with --sample.")


def _figures(signal: Signal) -> list[str]:
    """What is usual and what is so now. An alarm's get as many decimals as it takes to tell them apart."""
    scale, unit, fewest = (100, "%", 1) if measure(signal) == "share" else (1, "", 2)
    for decimals in range(0 if signal.name == "length" else fewest, _MOST_DECIMALS + 1):
        figures = [f"{scale * value:,.{decimals}f}{unit}" for value in (signal.usual, signal.now)]
        if not signal.alarm or figures[0] != figures[1]:
            break
    return figures


def alarm_table(headings: Sequence[str], rows: Iterable[tuple[Sequence[str], bool]]) -> Table:
    table = Table(*(Column(literal(heading), overflow="fold") for heading in headings), box=box.SIMPLE_HEAD)
    for cells, alarm in rows:
        table.add_row(*map(literal, cells), style="bold yellow" if alarm else "")
    return table
