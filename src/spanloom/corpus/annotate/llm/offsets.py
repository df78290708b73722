"""Finding where in a text the mentions that a model lists stand."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from spanloom.corpus.annotate.llm.prompt import Mention
from spanloom.formats.values import occurrences
from spanloom.text.characters import as_text, code_points
from spanloom.text.doc import Span
from spanloom.text.folding import standard_folding

Place = tuple[int, int]

_GAP = (
    "[\\s\u00ad\u200b-\u200d\ufeff]*"  # a model drops and adds spaces, and does not see invisible characters
)
_EDGE = r"(?!(?<=[a-z])[a-z]|(?<=\d)\.?\d|(?<=\d\.)\d)"  # not inside a word or a number


class Placed(NamedTuple):
    spans: list[Span]
    candidates: list[Span]
    invented: int  # the mentions that are nowhere in the text


def place(text: str, mentions: Sequence[Mention]) -> Placed:
    """Give each mention its offsets, by the reply's order if that is the text's, or else longest first.

    Models tend to list a repeated mention once, so its other occurrences are spans too. They are only
    candidates if the model did repeat it, though not that often, or if it is a single character.
    """
    listed: dict[str, list[Mention]] = defaultdict(list)
    for mention in mentions:
        listed[_bare(mention.text)].append(mention)
    folded = fold(text)
    places = {key: _places(text, folded, same) for key, same in listed.items()}
    found = [mention for mention in mentions if places[_bare(mention.text)]]
    spans = _in_order(found, [places[_bare(mention.text)] for mention in found])
    candidates: list[Span] = []
    taken = set(_offsets(spans))
    for key in sorted(listed, key=len, reverse=True):  # 南京大学 claims its characters before 南京 is sought
        labels = [mention.label for mention in listed[key]]
        free = [each for each in places[key] if taken.isdisjoint(range(*each))]
        placed = sum((span.start, span.end) in places[key] for span in spans)
        if len(free) + placed < len(labels):  # so the rest are nested in longer mentions
            used = {(span.start, span.end) for span in spans}
            nested = [each for each in places[key] if each not in {*free, *used}]
            free += nested[: len(labels) - len(free) - placed]
        free, distinct = _apart(sorted(free)), list(dict.fromkeys(labels))
        if not placed and len(free) == len(labels):
            spans += [Span(*each, label) for each, label in zip(free, labels, strict=True)]
        elif len(distinct) == 1 and (len(free) + placed <= len(labels) or len(labels) == 1 < len(key)):
            spans += [Span(*each, labels[0]) for each in free]
        else:
            candidates += [Span(*each, label) for each in free for label in distinct]
        taken.update(offset for each in free for offset in range(*each))
    return Placed(spans, candidates, len(mentions) - len(found))


def fold(text: str) -> str:
    """Width, case and traditional characters, one character to one."""
    return as_text(standard_folding()(code_points(text)))


def _bare(value: str) -> str:
    return "".join(fold(value).split())


def _places(text: str, folded: str, same: Sequence[Mention]) -> list[Place]:
    """Where a value stands. Case counts while exact matches are enough, since US is not "us"."""
    values = {mention.text for mention in same if mention.text}
    exact = {(at, at + len(value)) for value in values if value in text for at in occurrences(value, text)}
    if not (bare := _bare(same[0].text)) or len(bare) > len(text):
        return sorted(exact)
    pattern = _EDGE + _GAP.join(map(re.escape, bare)) + _EDGE
    loose = {match.span() for match in re.finditer(pattern, folded)}
    narrow = set(map(_narrow, values))
    alike = {(start, end) for start, end in loose if _narrow(text[start:end]) in narrow}
    whole = exact & loose if loose else exact  # "Art" is a better place for art than "party" is
    return sorted(whole | (alike if len(whole | alike) >= len(same) else loose))


def _narrow(value: str) -> str:
    return unicodedata.normalize("NFKC", value)


def _in_order(mentions: Sequence[Mention], places: Sequence[Sequence[Place]]) -> list[Span]:
    """The spans that have one place only, if the mentions can follow one another as they are listed."""
    earliest, end = [], 0
    for options in places:
        if (at := bisect_left(options, end, key=lambda each: each[0])) == len(options):
            return []
        earliest.append(options[at])
        end = options[at][1]
    latest, start = [], max((options[-1][1] for options in places), default=0)
    for options in reversed(places):
        latest.append(options[bisect_right(options, start, key=lambda each: each[1]) - 1])
        start = latest[-1][0]
    both = zip(mentions, earliest, reversed(latest), strict=True)
    return [Span(*first, mention.label) for mention, first, last in both if first == last]


def _apart(places: Iterable[Place]) -> list[Place]:
    """哈哈 is in 哈哈哈 once."""
    kept: list[Place] = []
    for each in places:
        if not kept or kept[-1][1] <= each[0]:
            kept.append(each)
    return kept


def _offsets(spans: Iterable[Span]) -> Iterable[int]:
    return (offset for span in spans for offset in range(span.start, span.end))
