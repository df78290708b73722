"""The words of pages and sheets, in English and Chinese.

Python, templates and scripts all write a phrase in English, as the first argument of `say`, and `zh.toml`
holds its translation. Where the same English needs two, a context comes first: "doubt|missed".
"""

import tomllib
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Self

from spanloom.errors import count, unknown

LANGUAGES = ("en", "zh")


class Phrase(str):
    """English, as a terminal prints it, that carries its Chinese. Any other string is never translated."""

    zh: str

    def __new__(cls, english: str, zh: str = "") -> Self:
        phrase = super().__new__(cls, english)
        phrase.zh = zh
        return phrase

    def __str__(self) -> Self:
        """So that it is still a phrase after Matplotlib has called `str` on it."""
        return self

    def capitalize(self) -> "Phrase":
        return Phrase(super().capitalize(), self.zh)


@cache
def catalogue() -> dict[str, str]:
    return tomllib.loads(Path(__file__).with_name("zh.toml").read_text("utf-8"))


def say(key: str, /, **values: object) -> Phrase:
    """A phrase, filled in as by `str.format`. A value may be a phrase too.

    >>> say("no {label}", label="日期").zh
    '缺少“日期”'
    """
    english = key.rpartition("|")[2]
    chinese = {name: value.zh if isinstance(value, Phrase) else value for name, value in values.items()}
    return Phrase(english.format_map(values), catalogue().get(key, english).format_map(chinese))


def counted(number: int, noun: str) -> Phrase:
    """Such as "3 records". The catalogue has the noun with its measure word, under "count|record"."""
    return Phrase(count(number, noun), f"{number:,} {say(f'count|{noun}').zh}")


def joined(separator: str, items: Iterable[str]) -> Phrase:
    parts = list(items)
    chinese = in_language(separator, "zh").join(in_language(part, "zh") for part in parts)
    return Phrase(separator.join(parts), chinese)


def listed(items: Sequence[str], limit: int = 10) -> Phrase:
    """The first few items, and how many are left."""
    shown = joined(say("list|, "), items[:limit])
    if len(items) <= limit:
        return shown
    return say("{items} and {left:,} more", items=shown, left=len(items) - limit)


def sentences(parts: Iterable[str]) -> Phrase:
    return joined(Phrase(" ", ""), parts)


def in_language(text: str, language: str) -> str:
    """A plain string, as a file stores it."""
    return text.zh if language == "zh" and isinstance(text, Phrase) else text[:]


def check_language(language: str) -> None:
    if language not in LANGUAGES:
        raise unknown("language", str(language), LANGUAGES)
