"""What to hide in a text by itself: a model's spans, what it half suspects, patterns and long numbers."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np

from spanloom.chain import Scores
from spanloom.loading.ready import ready_patterns
from spanloom.rules.matching import Rules
from spanloom.tagging.inside import tag_with_inside
from spanloom.tagging.tagger import Tagger
from spanloom.text.characters import trim
from spanloom.text.doc import Doc, Span

NUMBER = "NUMBER"  # a long run of digits that no pattern has named
PLACES = "LOC", "GPE"
NEAR_MISS = 0.25  # of the threshold

IN_CHINESE = {
    "PER": "人名",
    "LOC": "地名",
    "ORG": "机构",
    "DATE": "日期",
    "TIME": "时间",
    "MONEY": "金额",
    "PHONE": "电话",
    "ID": "身份证号",
    "CARD": "卡号",
    "EMAIL": "邮箱",
    "PLATE": "车牌",
    NUMBER: "号码",
}
_PLACEHOLDER = re.compile(rf"\[(?:{'|'.join(IN_CHINESE.values())})\d{{1,6}}]")  # of an earlier run

_QUANTITIES = "DATE", "TIME", "MONEY"  # whose digits identify nobody
_NO_QUANTITY = re.compile(r"\d{10}")  # whatever word follows it
_FEWEST_DIGITS = 7
_DIGIT = r"[\d〇零幺一二三四五六七八九壹贰叁肆伍陆柒捌玖⓪①-⑨]"
_GAP = r"(?:[-－–—*/_·\u200b]|[^\S\r\n]){1,4}"
_DIGITS = re.compile(
    r"\d{3,4}(?:[.．]\d{3,4}){2,}+(?!\d)"  # 138.0013.8000
    r"|(?<!\d)1[3-9]\d[,，]\d{4}[,，]\d{4}(?!\d)"
    r"|(?:\d\ufe0f?\u20e3)+"  # keycaps
    rf"|(?:{_DIGIT}{{3,}}|\d\d(?=[- ]\d{{3}}))(?:{_GAP}{_DIGIT}{{2,}})*(?:[XxＸｘ](?![A-Za-z]))?"
    r"|\d\d(?: \d\d){4,}+(?: \d)?|\d(?: \d){6,}"
)
# What a word before it shows to be an account or a plate.
_CUED = {
    "PER": re.compile(
        r"(?:(?<![A-Za-z\d])[@＠]|(?:微信|抖音|(?i:wechat|vx|wx))[号號]?[是为:： ]{0,2}(?=[A-Za-z][!-~]{4}))"
        r"((?<=[@＠])[\w-]{2,20}+(?![.\w-])|(?<![@＠])[A-Za-z][A-Za-z\d_-]{4,19})"
    ),
    "PLATE": re.compile(
        r"[车車]?牌[号號照]?[码碼]?[是为:： ]{0,2}([^\W\d]?[A-Z][ ·-]?(?:[A-Z\d] ?){4,5}[A-Z\d])"
    ),
}
_HOUSE = re.compile(
    r"(?: ?[东南西北甲乙丙附第]?[\dA-Z一二三四五六七八九十-]{1,7}"
    r"(?:[号號][楼樓院]?|[弄巷栋棟幢座室楼樓层層组組排期门門区區段房]|[单單]元)){0,8}"
    r"(?:(?:(?<=[楼樓栋棟幢座元门]) ?\d{3,4}| ?\d{1,3}F?(?:-\d{1,2})?-\d{3,4})(?![\d元块.]))?"
)


@dataclass(frozen=True, slots=True)
class Find:
    """A stretch to hide. It may reach beyond its `name`, as to a house number."""

    start: int
    end: int
    label: str
    name: str
    score: float = 1.0

    @classmethod
    def of(cls, span: Span) -> "Find":
        return cls(span.start, span.end, span.label, span.text, 1.0 if span.score is None else span.score)


class Finds(NamedTuple):
    hidden: list[Find]
    near_misses: list[Find]


@dataclass(frozen=True)
class Finder:
    tagger: Tagger
    labels: Sequence[str]
    threshold: float  # a character with this probability of being inside an entity is hidden

    def __call__(self, texts: Sequence[str]) -> Iterator[Finds]:
        return (self._finds(*tagged) for tagged in tag_with_inside(self.tagger, texts, self.labels))

    def _finds(self, tagged: Doc, inside: Scores) -> Finds:
        text, matches = tagged.text, self._patterns.spans(tagged.text)
        hidden = [Find.of(span) for span in (*tagged.spans, *matches) if span.label in self.labels]
        for label in filter(_CUED.get, self.labels):
            hidden += (Find(*cued.span(1), label, cued[1]) for cued in _CUED[label].finditer(text))
        quantities = [Find.of(span) for span in matches if span.label in _QUANTITIES]
        if NUMBER in self.labels:
            hidden += _long_numbers(text, quantities, hidden)
        for each in quantities:  # 三月 by itself is no name, but the 明天 of 王明天 is part of one
            neighbours = inside[max(each.start - 1, 0) : each.start], inside[each.end : each.end + 1]
            if all(neighbour.sum() < self.threshold for neighbour in neighbours):
                inside[each.start : each.end] = 0
        if earlier := [at for each in _PLACEHOLDER.finditer(text) for at in range(*each.span())]:
            inside[earlier], spared = 0, set(earlier)
            hidden = [each for each in hidden if not spared.issuperset(range(each.start, each.end))]
        hidden = _joined(hidden, self._runs(text, inside, self.threshold, hidden))
        hidden = [_with_house_number(text, find) if find.label in PLACES else find for find in hidden]
        return Finds(hidden, list(self._runs(text, inside, NEAR_MISS * self.threshold, hidden)))

    @cached_property
    def _patterns(self) -> Rules:
        return replace(ready_patterns(), blocked=self.tagger.pipeline.blocked)

    def _runs(self, text: str, inside: Scores, threshold: float, taken: Sequence[Find]) -> Iterator[Find]:
        """The runs of characters that reach the threshold, and are not `taken`."""
        total = inside.sum(axis=1).clip(max=1)
        for find in taken:
            total[find.start : find.end] = 0
        for _, run in groupby(enumerate(np.flatnonzero(total >= threshold).tolist()), lambda n: n[1] - n[0]):
            offsets = [offset for _, offset in run]
            start, end = trim(text, offsets[0], offsets[-1] + 1)
            label, name = self.labels[inside[start:end].sum(axis=0).argmax()], text[start:end]
            if any(map(str.isalnum, name)) and name not in self.tagger.pipeline.blocked.get(label, ()):
                yield Find(start, end, label, name, float(total[start:end].min()))


def _long_numbers(text: str, quantities: Sequence[Find], hidden: Sequence[Find]) -> list[Find]:
    characters = list(text)
    for each in *(each for each in quantities if not _NO_QUANTITY.search(each.name)), *hidden:
        characters[each.start : each.end] = "\0" * (each.end - each.start)
    runs = _DIGITS.finditer("".join(characters))
    return [
        Find(*run.span(), NUMBER, run[0]) for run in runs if sum(map(str.isalnum, run[0])) >= _FEWEST_DIGITS
    ]


def _joined(sure: list[Find], runs: Iterator[Find]) -> list[Find]:
    """A run beside a span of its own label is a doubt about that span's edge, and not another name."""
    by_end = {(find.end, find.label): number for number, find in enumerate(sure)}
    by_start = {(find.start, find.label): number for number, find in enumerate(sure)}
    finds = sure.copy()
    for run in runs:
        if (number := by_end.get((run.start, run.label))) is not None:
            finds[number] = replace(finds[number], end=run.end)
        elif (number := by_start.get((run.end, run.label))) is not None:
            finds[number] = replace(finds[number], start=run.start)
        else:
            finds.append(run)
    return finds


def _with_house_number(text: str, place: Find) -> Find:
    house = _HOUSE.match(text, place.end)
    return replace(place, end=house.end()) if house else place
