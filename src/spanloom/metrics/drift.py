"""Whether today's text differs from what is usual, by enough to matter and by more than chance."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from spanloom.metrics.traffic import Baseline, Examples, Rate, Spread, Traffic, spread
from spanloom.text.doc import Doc

LEVEL = 0.01  # the chance of a false alarm, shared among the signals
MIN_RECORDS = 20  # fewer cannot show how much texts vary, and never raise one

# The least changes that matter.
UNKNOWN_RISE, UNKNOWN_RATIO = 0.01, 1.5
UNSEEN_RISE = 0.07
LABEL_RATIO, LABEL_SHARE = 1.6, 0.01  # and the change must be this share of all spans
LENGTH_SHIFT, LENGTH_RATIO = 0.2, 1.2  # the share of texts that cross a decile, and the change of the mean
CONFIDENCE_SHIFT = 0.1


@dataclass(frozen=True)
class Signal:
    name: str  # "unknown units", "length", "unseen mentions", "confidence", or "label " and a label
    usual: float
    now: float
    p_value: float
    alarm: bool
    examples: Sequence[str] = ()


@dataclass(frozen=True)
class Drift:
    """What `drift` returns."""

    records: int
    signals: Sequence[Signal]
    precision: float | None  # the mean probability of today's spans
    usual_precision: float | None
    groups: Mapping[str, "Drift"] = field(default_factory=dict)
    sample: Sequence[Doc] = ()

    @property
    def alarms(self) -> list[Signal]:
        return [signal for signal in self.signals if signal.alarm]

    @property
    def drifted(self) -> bool:
        return bool(self.alarms)

    def to_dict(self) -> dict[str, Any]:
        figures = {
            name: getattr(self, name) for name in ("drifted", "records", "precision", "usual_precision")
        }
        groups = (
            {"groups": {name: group.to_dict() for name, group in self.groups.items()}} if self.groups else {}
        )
        return figures | {"signals": list(map(asdict, self.signals))} | groups


def measured(
    usual: Baseline, now: Traffic, precision: float | None, examples: Examples | None = None
) -> Drift:
    """`precision` is the usual one."""
    signals = list(_signals(usual, now))
    level = LEVEL / len(signals) if signals and now.lengths.total() >= MIN_RECORDS else 0
    signals = [replace(s, alarm=s.alarm and s.p_value < level) for s in signals]
    if examples:
        signals = [
            replace(s, examples=examples.of(s.name, s.now > s.usual)) if s.alarm else s for s in signals
        ]
    return Drift(now.lengths.total(), signals, mean(now.scores), precision)


def mean(counts: Counter[float]) -> float | None:
    return sum(value * n for value, n in counts.items()) / counts.total() if counts else None


def _signals(usual: Baseline, now: Traffic) -> Iterator[Signal]:
    """Each with `alarm` set if its change is large enough."""
    if before := usual.unknown:
        large = now.unknown.value > max(before.value + UNKNOWN_RISE, before.value * UNKNOWN_RATIO)
        yield Signal(
            "unknown units", before.value, now.unknown.value, _rates_differ(before, now.unknown), large
        )
    if usual.lengths and (lengths := spread(now.lengths)):
        middles = [sum(each.deciles[1:-1]) for each in (usual.lengths, lengths)]
        shift, chance = _shift(usual.lengths, now.lengths, either_way=True)
        large = shift >= LENGTH_SHIFT and max(middles) >= LENGTH_RATIO * min(middles)
        yield Signal("length", usual.lengths.deciles[5], lengths.deciles[5], chance, large)
    if (before := usual.unseen) and now.unseen.exposure:
        large = now.unseen.value >= before.value + UNSEEN_RISE
        yield Signal(
            "unseen mentions", before.value, now.unseen.value, _rates_differ(before, now.unseen, True), large
        )
    if usual.scores and (scores := spread(now.scores)):
        shift, chance = _shift(usual.scores, now.scores, either_way=False)
        yield Signal(
            "confidence", usual.scores.deciles[5], scores.deciles[5], chance, shift >= CONFIDENCE_SHIFT
        )
    if usual.labels:
        never = Rate(0, next(iter(usual.labels.values())).exposure)
        least = LABEL_SHARE * sum(rate.value for rate in usual.labels.values())
        for label in sorted(usual.labels.keys() | now.labels.keys()):
            before, after = usual.labels.get(label, never), now.label(label)
            low, high = sorted((before.value, after.value))
            large = high >= LABEL_RATIO * low and high - low >= least
            yield Signal(
                f"label {label}", 1000 * before.value, 1000 * after.value, _rates_differ(before, after), large
            )


def _rates_differ(before: Rate, after: Rate, shares: bool = False) -> float:
    """The p-value of a likelihood-ratio test, allowing for events that come in bunches."""
    counts = [(before.events, after.events)]
    if shares:
        counts.append((before.exposure - before.events, after.exposure - after.events))
    exposures, statistic = (before.exposure, after.exposure), 0.0
    for pair in counts:
        for seen, exposure in zip(pair, exposures, strict=True):
            statistic += (
                2 * seen * math.log(seen * sum(exposures) / (sum(pair) * exposure)) if seen > 0 else 0
            )
    return math.erfc(math.sqrt(max(statistic, 0) / max(before.dispersion, after.dispersion) / 2))


def _shift(usual: Spread, counts: Counter[float], either_way: bool) -> tuple[float, float]:
    """Kolmogorov and Smirnov's distance at the usual deciles, downwards or either way, and its p-value.
    Values that tie with a decile are given the benefit of the doubt."""
    total, distance = counts.total(), 0.0
    for tenths, decile in enumerate(usual.deciles[1:-1], 1):
        below = sum(n for value, n in counts.items() if value < decile) / total
        distance = max(distance, below - tenths / 10)
        if either_way:
            distance = max(distance, tenths / 10 - below - counts[decile] / total)
    return distance, min(2 * math.exp(-2 * distance**2 * usual.values * total / (usual.values + total)), 1.0)
