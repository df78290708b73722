"""Variants of labelled records that are closer to what users bring: other names, links, no punctuation."""

import gzip
import random
import re
import string
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from spanloom import Doc, Span

SWAPPED, UNPUNCTUATED, LINKED = 0.25, 0.1, 0.02  # the shares of records

_COMMONEST = (
    "王李张刘陈杨黄赵吴周徐孙马朱胡郭何林高罗郑梁谢宋唐许邓韩冯曹彭曾肖田董潘袁蔡蒋余于杜叶程魏苏吕丁任卢姚"
    "沈钟姜崔谭陆范汪廖石金韦贾夏付方邹熊白孟秦邱侯江尹薛闫雷龙黎史陶贺毛段郝顾龚邵万覃武钱戴严莫孔常汤康"
)
_HIDDEN = ("{0}某", "{0}某某", "{0}某{1}", "{0}某甲", "{0}某1", "{0}*{1}", "{0}××", "老{0}", "小{0}")
_LINKS = (
    "http://{1}.cn/{0}",
    " https://www.{1}.com/{0}.html",
    " 详见:http://t.{1}.cn/{0}",
    "[哈哈]",
    "[泪][泪]",
)
_DIVISION = re.compile("(?:街道|[市县区镇乡])$")


class Variants:
    def __init__(self, names: Path, dice: random.Random) -> None:
        def listed(name: str) -> list[str]:
            return gzip.decompress((names / f"{name}.txt.gz").read_bytes()).decode().split()

        self._dice, self._surnames, self._japanese = (
            dice,
            listed("person-surnames"),
            listed("person-japanese"),
        )
        self._given = [name[1:] for name in listed("person-ancient") if 2 <= len(name) <= 3]
        self._companies, self._divisions = listed("company-short"), defaultdict(list)
        for name in listed("place-divisions"):
            if suffix := _DIVISION.search(name):
                self._divisions[suffix[0]].append(name)

    def __call__(self, doc: Doc) -> Doc:
        if self._dice.random() < SWAPPED:
            names = {span.text: self._another(span) for span in doc.spans}
            doc = _rewritten(doc, names.__getitem__, str)
        if self._dice.random() < UNPUNCTUATED:
            gap = self._dice.choice(["", " "])
            doc = _rewritten(doc, str, lambda text: re.sub("[，。、；：！？“”]", gap, text))
        if self._dice.random() < LINKED:
            link = "".join(self._dice.choices(string.ascii_letters + string.digits, k=7))
            doc = Doc(doc.text + self._dice.choice(_LINKS).format(link, link[:4].lower()), doc.spans)
        return doc

    def _another(self, span: Span) -> str:
        """A name of the same kind, where the lists have one."""
        choice, chance = self._dice.choice, self._dice.random()
        if span.label == "PER" and 2 <= len(span.text) <= 3 and span.text[0] in _COMMONEST:
            surname, given = choice(choice([_COMMONEST, _COMMONEST, self._surnames])), choice(self._given)
            if chance < 0.15:
                return choice(_HIDDEN).format(surname[0], given[-1])
            return choice(self._japanese) if chance < 0.2 else surname + given
        if span.label == "LOC" and len(span.text) <= 5 and (suffix := _DIVISION.search(span.text)):
            return choice(self._divisions[suffix[0]])
        if span.label == "ORG" and chance < 0.5 and (suffix := re.search("(?:有限)?公司$|集团$", span.text)):
            return choice(self._companies) + suffix[0]
        return span.text


def _rewritten(doc: Doc, name: Callable[[str], str], other: Callable[[str], str]) -> Doc:
    text, spans, copied = "", [], 0
    for span in doc.spans:
        text += other(doc.text[copied : span.start])
        spans.append(Span(len(text), len(text := text + name(span.text)), span.label))
        copied = span.end
    return Doc(text + other(doc.text[copied:]), spans)
