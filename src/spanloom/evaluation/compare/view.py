"""A comparison of presets in words and figures, which the terminal and the page share."""

from collections.abc import Iterator

from rich import box
from rich.table import Column, Table

from spanloom.evaluation.compare.standings import MARGIN, PresetResult, Standings
from spanloom.language import Phrase, counted, joined, say, sentences
from spanloom.views.phrases import in_bytes, in_seconds, percent, rounded
from spanloom.views.terminal import literal

HEADINGS = (
    "F1",
    say("vs best"),
    say("train\ntime"),
    say("tag\nchars/s"),
    say("train\nmemory"),
    say("tag\nmemory"),
    say("params"),
    say("on\ndisk"),
)


def cells(result: PresetResult, standings: Standings) -> list[str]:
    """The figures under `HEADINGS`."""
    spread = "" if result.f1_deviation is None else f"±{percent(result.f1_deviation)}"
    mark = "≈ " if result.as_good else "? " if result.within_noise else ""
    return [
        percent(result.f1) + spread,
        say("best") if result is standings.best else mark + _points(result.difference),
        in_seconds(result.training_seconds),
        rounded(result.characters_per_second),
        in_bytes(result.training_memory),
        in_bytes(result.tagging_memory),
        rounded(result.parameters),
        in_bytes(result.size),
    ]


def recommendation(standings: Standings) -> Phrase:
    best, chosen = standings.best, standings.recommended
    others = sorted((s for s in standings.presets.values() if s is not best), key=lambda s: -s.f1)
    if not best.f1:
        return say("No preset got a test span right, so there is nothing to choose between.")
    winner = {"preset": best.preset, "f1": percent(best.f1)}
    if not others:
        return say("{preset} has F1 {f1}.", **winner)
    if tied := joined(say(" and "), (other.preset for other in others if other.f1 == best.f1)):
        lines = [say("{preset} has the best F1, {f1}, tied with {others}.", others=tied, **winner)]
    else:
        lines = [say("{preset} has the best F1, {f1}.", **winner)]
    lines += map(_gap, others)
    if unsettled := [other.preset for other in others if other.within_noise and not other.as_good]:
        lines.append(_too_little(standings, unsettled))
    if chosen is not best:
        lines.append(say("Use {preset}: it is as good, and tags faster.", preset=chosen.preset))
    elif unsettled:
        lines.append(say("Use {preset}, until more test data can settle it.", preset=best.preset))
    else:
        lines.append(say("Use {preset}.", preset=best.preset))
    return sentences(lines)


def _too_little(standings: Standings, unsettled: list[str]) -> Phrase:
    evidence = counted(standings.records["test"], "test record")
    if any(len(result.runs) > 1 for result in standings.presets.values()):
        evidence = say("these seeds and {records}", records=evidence)
    return say(
        "With {evidence} there is too little to tell {others} from {best}, which does not make them equal.",
        evidence=evidence,
        others=joined(say("list|, "), unsettled),
        best=standings.best.preset,
    )


def _gap(result: PresetResult) -> Phrase:
    low, high = map(_lead, result.difference_interval)
    behind = say("{points} points behind", points=percent(-result.difference))
    return say(
        "{preset} is {gap} (95% interval: {ends}).",
        preset=result.preset,
        gap=behind if result.difference else say("level with it"),
        ends=say("lead|{low} to {high}", low=low, high=high),
    )


def _lead(difference: float) -> Phrase:
    points = percent(abs(difference))
    return say("{points} ahead", points=points) if difference > 0 else say("{points} behind", points=points)


def _points(difference: float) -> str:
    return f"{100 * difference:+.1f}" if round(100 * difference, 1) else "0.0"


def notes(standings: Standings) -> Iterator[Phrase]:
    """How to read the table."""
    records, presets = standings.records, standings.presets.values()
    yield say(
        "F1 is on {records} with {spans}. Training had {train:,} and the dev set {dev:,}.",
        records=counted(records["test"], "test record"),
        spans=counted(standings.test_spans, "span"),
        train=records["train"],
        dev=records["dev"],
    )
    if (seeds := max(len(result.runs) for result in presets)) > 1:
        yield say(
            "± is the standard deviation over {seeds} seeds. Only networks depend on a seed.", seeds=seeds
        )
    elif any(result.runs[0].seed is not None for result in presets):
        yield say("With one seed, the noise between seeds is not counted. Pass --seeds 3 to count it.")
    yield sentences(
        [
            say(
                "≈ is as good as the best: the difference's whole 95% interval is within {margin:g} point.",
                margin=100 * MARGIN,
            ),
            say("? is unsettled: the interval holds both 0 and a larger gap."),
            say("It comes from a paired bootstrap of the test records, with Student's t for the seeds."),
        ]
    )
    yield say(
        "Times are on one core, after a warm-up. Memory is the peak of a process that does only that job."
    )
    comma = say("list|, ")
    for given in dict.fromkeys(result.given for result in presets if result.given):
        names = (result.preset for result in presets if result.given == given)
        yield say("Given to {presets}: {given}.", presets=joined(comma, names), given=joined(comma, given))


def standings_table(standings: Standings) -> Table:
    numbers = (Column(heading, justify="right", no_wrap=True) for heading in HEADINGS)
    table = Table(Column("preset", overflow="fold"), *numbers, box=box.SIMPLE_HEAD, padding=0)
    for result in standings.presets.values():
        style = "bold" if result is standings.best else ""
        table.add_row(literal(result.preset), *(f" {cell}" for cell in cells(result, standings)), style=style)
    return table
