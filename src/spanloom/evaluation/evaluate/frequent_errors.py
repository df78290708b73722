"""The errors that are made most often, with examples of each."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from spanloom.metrics.comparison import Comparison
from spanloom.text.doc import Span
from spanloom.views.phrases import place

MAX_ERRORS, MAX_EXAMPLES = 30, 3
CONTEXT = 15  # characters on either side


@dataclass(frozen=True, slots=True)
class Mention:
    text: str
    label: str


@dataclass(frozen=True, slots=True)
class Example:
    """Where an error was made. `text` is all that its gold and predicted spans cover."""

    source: str
    before: str
    text: str
    after: str


@dataclass(frozen=True)
class FrequentError:
    kind: str
    gold: Mention | None
    predicted: Mention | None
    count: int
    examples: list[Example]


_Error = tuple[str, Mention | None, Mention | None]


class ErrorCounter:
    def __init__(self) -> None:
        self._counts: Counter[_Error] = Counter()
        self._examples: dict[_Error, list[Example]] = defaultdict(list)

    def add(self, comparison: Comparison) -> None:
        text = comparison.gold.text
        for mistake in comparison.mistakes:
            error = mistake.kind, _mention(mistake.gold), _mention(mistake.predicted)
            self._counts[error] += 1
            if self._counts[error] <= MAX_EXAMPLES:
                start, end = mistake.extent
                before, after = text[max(start - CONTEXT, 0) : start], text[end : end + CONTEXT]
                before, after = "…" * (start > CONTEXT) + before, after + "…" * (len(text) > end + CONTEXT)
                source = place(comparison.gold, comparison.number)
                self._examples[error].append(Example(source, before, text[start:end], after))

    def most_frequent(self) -> list[FrequentError]:
        commonest = self._counts.most_common(MAX_ERRORS)
        return [FrequentError(*error, count, self._examples[error]) for error, count in commonest]


def _mention(span: Span | None) -> Mention | None:
    return Mention(span.text, span.label) if span else None
