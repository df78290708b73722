"""Word lists, patterns and block lists, and the spans that they find."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import attrgetter, itemgetter
from typing import Self

from spanloom.errors import SpanloomError, quote, some
from spanloom.rules.builtin import NEED_DIGITS
from spanloom.rules.dictionary import Dictionary, splits_word
from spanloom.rules.pattern import Pattern
from spanloom.text.doc import OURS, Span

Blocked = Mapping[str, frozenset[str]]  # label -> the strings that are never a whole span of it

# (-length, start, -score, rule number, end, label, source), so that the best match sorts first.
_Match = tuple[int, int, float, int, int, str, str]
_NOTHING: Blocked = {}
_STORED, _STORED_IF_SET = ("name", "expression", "label", "score"), ("lists", "check")
_DIGIT = re.compile(r"\d")
_START = itemgetter(1)


@dataclass(frozen=True)
class Rules:
    """`words` maps each label to its words, and each word to its score."""

    words: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    patterns: Sequence[Pattern] = ()
    blocked: Blocked = field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "patterns", tuple(self.patterns))

    def __bool__(self) -> bool:
        return any(self.words.values()) or bool(self.patterns) or any(self.blocked.values())

    @cached_property
    def labels(self) -> list[str]:
        """The labels of the spans that these rules can find."""
        listed = {label for label, words in self.words.items() if words}
        return sorted(listed.union(*(pattern.labels for pattern in self.patterns)))

    def matches(self, text: str) -> list[Span]:
        """Every match that is not blocked, overlapping ones too, in order of their starts."""
        return _as_spans(text, sorted(self._matches(text, _NOTHING)))

    def spans(self, text: str, blocked: Blocked = _NOTHING) -> list[Span]:
        """The matches that remain when an overlap is won by the longest, then the earliest, then the
        higher score, then the rule given first. Words count as given before patterns."""
        matches = self._matches(text, blocked)
        if len(matches) > 1:
            matches = _winners(matches, len(text))
        return _as_spans(text, matches) if matches else []

    @cached_property
    def builders(self) -> list[Pattern]:
        """The patterns that name labels. `matches` and `spans` leave them out, since they run last."""
        return [pattern for pattern in self.patterns if pattern.builds_on]

    def built_on(self, text: str, beneath: Sequence[Span], blocked: Blocked = _NOTHING) -> list[Span]:
        """The spans of the patterns that name labels."""
        matches = _unblocked(text, self._found(text, self.builders, beneath), blocked)
        return _as_spans(text, _winners(matches, len(text)))

    def check_names(self, beneath: Iterable[str]) -> None:
        """Refuse a pattern that names something which is neither a list nor among the labels beneath it."""
        plain = replace(self, patterns=self._plain)
        known = sorted({*beneath, *plain.labels})
        for pattern in self.builders:
            for name in set(pattern.builds_on).difference(known):
                raise SpanloomError(
                    f"pattern {pattern.name!r} names {quote(name)}, which is neither in [lists] nor a label "
                    f"beneath it. Those labels are: {some(known, 30) or 'none, without a model'}."
                )

    def to_json(self) -> bytes:
        """Labels and patterns keep their order, since it settles ties."""
        stored = {
            "words": {
                label: {word: words[word] for word in sorted(words)} for label, words in self.words.items()
            },
            "patterns": [
                {
                    key: value
                    for key, value in vars(pattern).items()
                    if key in _STORED or (key in _STORED_IF_SET and value)
                }
                for pattern in self.patterns
            ],
            "blocked": {label: sorted(self.blocked[label]) for label in sorted(self.blocked)},
        }
        return json.dumps(stored, ensure_ascii=False, separators=(",", ":")).encode("utf-8", "surrogatepass")

    @classmethod
    def from_json(cls, data: bytes) -> Self:
        try:
            stored = json.loads(data)
            return cls(
                {label: dict(words) for label, words in stored["words"].items()},
                [Pattern(**pattern) for pattern in stored["patterns"]],
                {label: frozenset(words) for label, words in stored["blocked"].items()},
            )
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise SpanloomError(f"the stored rules are damaged ({error}). Save the model again.") from None

    @cached_property
    def _index(self) -> tuple[Dictionary, list[tuple[str, float]]]:
        """The words that can be spans, and the label and score of each."""
        words: list[str] = []
        entries: list[tuple[str, float]] = []
        for label, scores in self.words.items():
            blocked = self.blocked.get(label, ())
            kept = [word for word in scores if word and word == word.strip() and word not in blocked]
            # Shared, so that a million words do not scatter a million tuples over memory.
            shared = {score: (label, score) for score in set(scores.values())}
            words += kept
            entries += [shared[scores[word]] for word in kept]
        return Dictionary(words), entries

    @cached_property
    def _plain(self) -> list[Pattern]:
        return [pattern for pattern in self.patterns if not pattern.builds_on]

    @cached_property
    def _without_digits(self) -> list[Pattern]:
        """Those that can match in a text with no digit, as most are."""
        return [pattern for pattern in self._plain if pattern.builtin not in NEED_DIGITS]

    def _matches(self, text: str, blocked: Blocked) -> list[_Match]:
        dictionary, entries = self._index
        matches: list[_Match] = []
        for number, start, end in dictionary.occurrences(text) if entries else ():
            # Nothing joins a Chinese character to what precedes it, and that is the usual case.
            if not "\u4e00" <= text[start] <= "\u9fff" and splits_word(text, start):
                continue
            if not "\u4e00" <= text[end : end + 1] <= "\u9fff" and splits_word(text, end):
                continue
            label, score = entries[number]
            matches.append((start - end, start, -score, number, end, label, "dictionary"))
        matches += self._found(text, self._plain if _DIGIT.search(text) else self._without_digits)
        return _unblocked(text, matches, blocked) if blocked else matches

    def _found(self, text: str, patterns: Iterable[Pattern], beneath: Sequence[Span] = ()) -> list[_Match]:
        matches = [
            (start - end, start, -score, number, end, label, f"rule:{pattern.name}")
            for number, pattern in enumerate(patterns, len(self._index[1]))
            for start, end, label, score in pattern.find(text, beneath)
        ]
        return _unblocked(text, matches, self.blocked)


def _unblocked(text: str, matches: Iterable[_Match], blocked: Blocked) -> list[_Match]:
    return [match for match in matches if text[match[1] : match[4]] not in blocked.get(match[5], ())]


def overlaid(above: Sequence[Span], beneath: Sequence[Span]) -> list[Span]:
    """The spans `above`, and those `beneath` that none of them overlaps."""
    taken = {offset for span in above for offset in range(span.start, span.end)}
    kept = [span for span in beneath if not taken or taken.isdisjoint(range(span.start, span.end))]
    return sorted([*above, *kept], key=attrgetter("key"))


def _winners(matches: list[_Match], length: int) -> list[_Match]:
    winners = []
    taken = bytearray(length)
    for match in sorted(matches):
        start, end = match[1], match[4]
        # Whatever is taken is at least as long, so it would hold one of this match's ends.
        if not (taken[start] or taken[end - 1]):
            taken[start:end] = b"\1" * (end - start)
            winners.append(match)
    return winners


def _as_spans(text: str, matches: Iterable[_Match]) -> list[Span]:
    return [
        Span(start, end, label, text[start:end], -cost, meta={OURS: {"source": source}})
        for _, start, cost, _, end, label, source in sorted(matches, key=_START)
    ]
