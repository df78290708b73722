"""A user's regular expression, which may name word lists and the labels beneath it."""

import re
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from spanloom.errors import SpanloomError, quote
from spanloom.rules.builtin import BUILTIN, CHECKS
from spanloom.rules.dictionary import Dictionary, splits_word
from spanloom.text.characters import trim
from spanloom.text.doc import Span, flatten

if TYPE_CHECKING:
    import regex

# One pattern may spend this much processor time on one text.
PATTERN_SECONDS, PATTERN_SECONDS_A_CHARACTER = 1.0, 20e-6

MAX_NAMES = 10
_NAME = re.compile(r"\\L<([^<>]+)>|\\.", re.DOTALL)  # other escapes match too, so that \\\\L is passed over
# While a pattern searches, a listed word or a span stands as one private-use character, whose low bits say
# which of the pattern's names it has.
_STAND_IN = 0xF0000
_STAND_INS = re.compile(f"[{chr(_STAND_IN)}-{chr(_STAND_IN + 2**MAX_NAMES)}]")


def names_in(expression: str) -> list[str]:
    """The word lists and labels that an expression names, as \\L<NAME>."""
    return list(dict.fromkeys(filter(None, _NAME.findall(expression))))


class _Masked(NamedTuple):
    """A text with stand-ins."""

    text: str
    offsets: Sequence[int]  # in the original, of each of its characters and of its end
    scores: Mapping[int, float]  # of the stand-ins, by position


@dataclass(frozen=True)
class Pattern:
    """A regular expression. Its whole match is a span of `label`, or else each named group is one."""

    name: str
    expression: str
    label: str | None = None
    score: float = 1.0
    lists: Mapping[str, Sequence[str]] = field(default_factory=dict, hash=False)  # those that it names
    check: str | None = None  # a key of `CHECKS`

    def __post_init__(self) -> None:
        if len(self._names) > MAX_NAMES:
            raise self._error(f"it names over {MAX_NAMES} lists and labels. Split it into several patterns.")
        groups = list(self._compiled.groupindex)
        if self.label and groups:
            raise self._error(
                f"it has both a label and the named group {groups[0]!r}. Remove the label to make each "
                "group a span, or the groups' names to make the whole match one."
            )
        if not self.label and not groups:
            raise self._error(
                "it has no label. Give it one for the whole match, or pick the span with (?P<LABEL>...)."
            )

    @property
    def labels(self) -> list[str]:
        return [self.label] if self.label else list(self._compiled.groupindex)

    @cached_property
    def builtin(self) -> str | None:
        """The built-in pattern that it is. A stored name would not do: its expression may be any other."""
        return next((name for name, expression in BUILTIN.items() if expression == self.expression), None)

    @cached_property
    def builds_on(self) -> list[str]:
        """The labels that it names."""
        return [name for name in self._names if name not in self.lists]

    def find(self, text: str, beneath: Iterable[Span] = ()) -> list[tuple[int, int, str, float]]:
        """The start, end, label and score of each span, once. It is no surer than the spans that it holds."""
        masked = self._masked(text, beneath) if self._names else None
        if not (matches := self._search(masked.text if masked else text, text)):
            return []
        found, masked = {}, masked or _Masked(text, range(len(text) + 1), {})
        for match in matches:
            for label in self.labels:
                for first, stop in match.spans(0 if self.label else label):
                    held = (masked.scores.get(at, 1.0) for at in range(first, stop)) if self._names else ()
                    start, end = trim(text, masked.offsets[first], masked.offsets[stop])
                    found[start, end, label] = self._scored(text[start:end]) * min(held, default=1.0)
        return [(start, end, label, score) for (start, end, label), score in found.items() if start < end]

    def _scored(self, match: str) -> float:
        if not self.check:
            return self.score
        passes, failed = CHECKS[self.check]
        return self.score if passes(match) else self.score * failed

    def _masked(self, text: str, beneath: Iterable[Span]) -> _Masked:
        """Where words and spans overlap, the longest stands."""
        named = [span for span in beneath if span.label in self.builds_on]
        for name, words in self._dictionaries.items():
            places = ((start, end) for _, start, end in words.occurrences(text))
            named += [
                Span(*place, name) for place in places if not any(splits_word(text, at) for at in place)
            ]
        bits: dict[tuple[int, int], int] = defaultdict(int)
        for span in named:
            bits[span.start, span.end] |= 1 << self._names.index(span.label)
        characters, offsets, scores = list(_STAND_INS.sub("\ufffd", text)), list[int](), {}
        copied = 0
        for span in flatten(named):
            characters[span.start] = chr(_STAND_IN + bits[span.start, span.end])
            offsets += range(copied, span.start + 1)
            copied, scores[len(offsets) - 1] = span.end, 1.0 if span.score is None else span.score
        offsets += range(copied, len(text))
        return _Masked("".join(characters[at] for at in offsets), [*offsets, len(text)], scores)

    @cached_property
    def _names(self) -> list[str]:
        return names_in(self.expression)

    @cached_property
    def _dictionaries(self) -> dict[str, Dictionary]:
        return {name: Dictionary(words) for name, words in self.lists.items()}

    def _stand_ins(self, escape: re.Match[str]) -> str:
        if not escape[1]:
            return escape[0]
        bit = 1 << self._names.index(escape[1])
        return f"[{''.join(chr(_STAND_IN + bits) for bits in range(2 ** len(self._names)) if bits & bit)}]"

    @cached_property
    def _compiled(self) -> "regex.Pattern[str]":
        import regex

        try:
            return regex.compile(_NAME.sub(self._stand_ins, self.expression))
        except regex.error as error:
            cause, position = error.msg, error.pos  # type: ignore[attr-defined]
            at = "" if position is None or self._names else f" at character {position + 1}"
            raise self._error(f"{cause}{at} of {quote(self.expression, 200)}.") from None
        except (RecursionError, OverflowError, ValueError, KeyError) as error:
            raise self._error(f"{quote(self.expression, 200)} cannot be compiled: {error}.") from None

    def _search(self, text: str, shown: str) -> "list[regex.Match[str]]":
        if self.builtin:  # and so linear. The clock would take a fifth of its time
            return list(self._compiled.finditer(text))
        timeout = limit = PATTERN_SECONDS + PATTERN_SECONDS_A_CHARACTER * len(text)
        while True:
            began = time.thread_time()
            try:
                return list(self._compiled.finditer(text, timeout=timeout))
            except (TimeoutError, MemoryError) as error:
                # The library's clock counts every thread of the process, so others may have used the time.
                if isinstance(error, TimeoutError) and time.thread_time() - began < 0.9 * limit:
                    timeout *= 2
                    continue
                lacking = "memory" if isinstance(error, MemoryError) else f"its {limit:.1f} seconds"
                raise self._error(
                    f"it ran out of {lacking} on the text {quote(shown[:100])}. Avoid a repeat inside "
                    "a repeat, such as (a+)+, and give repeats a bound: .{1,20}? in place of .+"
                ) from None

    def _error(self, message: str) -> SpanloomError:
        return SpanloomError(f"pattern {self.name!r}: {message}")
