"""A comparison of presets in words and figures, which the terminal and the page share."""

from collections.abc import Iterator

from rich import box
from rich.table import Column, Table

from spanloom.errors import count
from spanloom.metrics.standings import Standing, Standings
from spanloom.report.phrases import percent
from spanloom.report.terminal import literal

HEADINGS = (
    "F1",
    "vs best",
    "train\ntime",
    "tag\nchars/s",
    "train\nmemory",
    "tag\nmemory",
    "params",
    "on\ndisk",
)


def in_bytes(size: float) -> str:
    return _scaled(size, (" B", " kB", " MB", " GB"))


def rounded(number: float) -> str:
    return _scaled(number, ("", "k", "M", "G"))


def in_seconds(seconds: float) -> str:
    return (
        f"{seconds / 60:,.0f} min"
        if seconds >= 1000
        else f"{seconds:.{int(seconds < 10) + (seconds < 0.1)}f} s"
    )


def cells(standing: Standing, standings: Standings) -> list[str]:
    """The figures under `HEADINGS`."""
    spread = "" if standing.f1_deviation is None else f"±{percent(standing.f1_deviation)}"
    behind = "≈ " * standing.within_noise + f"-{percent(abs(standing.difference))}"
    return [
        percent(standing.f1) + spread,
        "best" if standing is standings.best else behind,
        in_seconds(standing.training_seconds),
        rounded(standing.characters_per_second),
        in_bytes(standing.training_memory),
        in_bytes(standing.tagging_memory),
        rounded(standing.parameters),
        in_bytes(standing.size),
    ]


def verdict(standings: Standings) -> str:
    best = standings.best
    rivals = [other for other in standings.presets.values() if other.within_noise and other is not best]
    if len(standings.presets) == 1:
        return f"{best.preset} has F1 {percent(best.f1)}."
    lead = f"{best.preset} has the best F1, {percent(best.f1)}"
    if not rivals:
        return f"{lead}, and its lead is more than noise."
    fastest = max([best, *rivals], key=lambda standing: standing.characters_per_second)
    names = ", ".join(rival.preset for rival in rivals)
    return f"{lead}. Within noise of it: {names}. Among these equals, {fastest.preset} tags fastest."


def notes(standings: Standings) -> Iterator[str]:
    """How to read the table."""
    records, presets = standings.records, standings.presets.values()
    yield (
        f"F1 is on {count(records['test'], 'test record')} with {count(standings.test_spans, 'span')}. "
        f"Training had {records['train']:,} and the dev set {records['dev']:,}."
    )
    if seeds := max(len(standing.runs) for standing in presets) - 1:
        yield f"± is the standard deviation over {seeds + 1} seeds. Only networks depend on a seed."
    elif any(standing.runs[0].seed is not None for standing in presets):
        yield "With one seed, the noise between seeds is not counted. Pass --seeds 3 to count it."
    yield (
        "≈ is within noise: the difference's 95% interval holds 0. That interval comes from a paired "
        "bootstrap of the test records, with Student's t for the seeds."
    )
    yield "Times are on one core, after a warm-up. Memory is the peak of a process that does only that job."
    for given in dict.fromkeys(standing.given for standing in presets if standing.given):
        names = (standing.preset for standing in presets if standing.given == given)
        yield f"Given to {', '.join(names)}: {', '.join(given)}."


def standings_table(standings: Standings) -> Table:
    numbers = (Column(heading, justify="right", no_wrap=True) for heading in HEADINGS)
    table = Table(Column("preset", overflow="fold"), *numbers, box=box.SIMPLE_HEAD, padding=0)
    for standing in standings.presets.values():
        style = "bold" if standing is standings.best else ""
        table.add_row(
            literal(standing.preset), *(f" {cell}" for cell in cells(standing, standings)), style=style
        )
    return table


def _scaled(number: float, suffixes: tuple[str, ...]) -> str:
    power = sum(number >= 999.5 * 1000**step for step in range(len(suffixes) - 1))
    value = number / 1000**power
    return f"{value:.{int(power > 0 and value < 9.95)}f}{suffixes[power]}"
