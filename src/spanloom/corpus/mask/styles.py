"""What stands in for a hidden name: a numbered placeholder, stars, or an invented name."""

import random
import re
import string
from collections import Counter
from collections.abc import Iterable

from spanloom.corpus.mask.finder import IN_CHINESE, NUMBER, PLACES, Find
from spanloom.corpus.mask.names import Names

STYLES = "placeholder", "stars", "invented"

_PLACEHOLDER = re.compile(r"\[[^][]{1,40}\d]")
_SURNAMES = (
    "王李张刘陈杨黄赵吴周徐孙马朱胡郭何林罗郑梁谢宋唐许邓韩冯曹彭曾肖田董潘袁蔡蒋余杜叶程魏苏吕丁卢姚沈钟"
)
_GIVEN = (
    "安柏博晨承川岱枫歌涵禾恒桦嘉瑾景珂岚朗霖凌铭沐宁沛谦晴泉然芮杉韶舒棠庭桐婉薇蔚溪"
    "湘翔昕修岩彦尧怡奕逸英悠予远云泽昭哲知舟卓"
)
_IN_PLACES = (
    "白柏碧苍常澄春丹东丰枫福古和荷宏槐惠锦兰莲临柳龙鹿茂梅明南宁平桥青清泉瑞杉石松塘"
    "通望西溪霞新秀阳永榆玉云竹"
)
_SUFFIX = re.compile(
    "(?:街道|小区|大道|[省市县区镇乡村路街巷站]|(?:有限)?公司|集团|银行|医院|大学|学校|[局厂店所])?$"
)
_ATTEMPTS = 100


class StandIns:
    """Gives a name the same stand-in each time. None of them is derived from the name."""

    def __init__(self, style: str, names: Names, texts: Iterable[str]) -> None:
        self._style, self._names, self._dice = style, names, random.Random(0)
        self._given: dict[str, str] = {}
        self._counts: Counter[str] = Counter()
        self._taken = {each for text in texts for each in _PLACEHOLDER.findall(text)}  # if masked before

    def __call__(self, find: Find) -> str:
        if self._style == "stars":
            return "*" * (find.end - find.start)
        if (key := self._names.key(find.name)) not in self._given:
            label = self._names.label(find)
            invented = self._invented(label, find.name) if self._style == "invented" else None
            self._given[key] = invented or self._placeholder(label)
            self._taken.add(self._given[key])
        return self._given[key]

    def _placeholder(self, label: str) -> str:
        while True:
            self._counts[label] += 1
            if (placeholder := f"[{IN_CHINESE.get(label, label)}{self._counts[label]}]") not in self._taken:
                return placeholder

    def _invented(self, label: str, name: str) -> str | None:
        """One that is new, and holds no real name. `None` for a label that has no invented form."""
        attempts = (self._any(label, name, 2 + attempt // 50) for attempt in range(_ATTEMPTS))
        return next(
            (new for new in attempts if new not in self._taken and not self._names.within(new or "")), None
        )

    def _any(self, label: str, name: str, length: int) -> str | None:
        def drawn(characters: str, count: int) -> str:
            return "".join(self._dice.choices(characters, k=count))

        if label == "PER":
            return drawn(_SURNAMES, 1) + (drawn(_GIVEN, length) if len(name) > 1 else "")
        if label in (*PLACES, "ORG"):
            return drawn(_IN_PLACES, length) + str(_SUFFIX.findall(name[2:] or name[1:])[0])
        if label == "EMAIL":
            return f"{drawn(string.ascii_lowercase, 7)}@example.com"
        if label == "PLATE":
            return drawn("京沪粤苏浙鲁川", 1) + "I" + drawn(string.digits, 5)  # no plate has an I
        if label == "PHONE":
            return "100" + drawn(string.digits, 8)  # nor a mobile number a second digit of 0
        if label in ("ID", "CARD", NUMBER):
            return "00" + drawn(string.digits, max(sum(map(str.isalnum, name)) - 2, 5))
        return None
