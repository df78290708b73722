"""The TOML file of word lists, patterns and block lists. docs/reference/rules.md describes it."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from spanloom.errors import SpanloomError, quote, unknown
from spanloom.files import PathLike
from spanloom.formats.resources.toml_files import parse_toml
from spanloom.formats.resources.word_lists import WordLists, read_word_lists
from spanloom.formats.writing import Writing
from spanloom.rules.builtin import BUILTIN, CHECKS
from spanloom.rules.matching import Rules
from spanloom.rules.pattern import Pattern, names_in

STARTERS = Path(__file__).with_name("starters")  # rules files that run on zh, for people to copy

_Lists = dict[str, list[str]]


def read_rules(
    path: PathLike | None = None,
    dictionary: WordLists | None = None,
    block: WordLists | None = None,
    encoding: str | None = None,
) -> Rules:
    """The file's rules, then the lists given beside it. `encoding` is that of the word lists."""
    words, patterns, blocked = ({}, [], {}) if path is None else _read(_located(path), encoding)
    for merged, given in (words, dictionary), (blocked, block):
        for label, more in read_word_lists(given, encoding).items():
            merged.setdefault(label, []).extend(more)
    return Rules(
        {label: dict.fromkeys(listed, 1.0) for label, listed in words.items()},
        patterns,
        {label: frozenset(listed) for label, listed in blocked.items()},
    )


def write_dictionary(words: Mapping[str, Iterable[str]], path: Path) -> None:
    """A rules file with a word to a line, so that a person can strike some out."""

    def quoted(text: str) -> str:  # as in JSON, but TOML has no raw DEL and no lone surrogate
        whole = text.encode("utf-8", "replace").decode()
        return json.dumps(whole, ensure_ascii=False).replace("\x7f", "\\u007f")

    with Writing(path, "toml").open() as file:
        print("[dictionary]", file=file)
        for label in sorted(words):
            lines = (f"    {quoted(word)}," for word in words[label])
            print(f"{quoted(label)} = [", *lines, "]", sep="\n", file=file)


def _located(path: PathLike) -> Path:
    """A starter goes by its name, unless the user has a file of that name."""
    starters = {file.stem: file for file in STARTERS.glob("*.toml")}
    return Path(path) if Path(path).is_file() else starters.get(str(path), Path(path))


def _read(path: Path, encoding: str | None) -> tuple[_Lists, list[Pattern], _Lists]:
    try:
        top = _table(parse_toml(path), "the file", ("dictionary", "lists", "patterns", "block"))
        words, lists, blocked = (
            read_word_lists(_lists(top.get(key, {}), key, path.parent), encoding)
            for key in ("dictionary", "lists", "block")
        )
        patterns = [_pattern(*item, lists) for item in _table(top.get("patterns", {}), "[patterns]").items()]
    except SpanloomError as error:
        raise SpanloomError(f"{path}: {error}") from None
    if not (words or patterns or blocked):
        raise SpanloomError(f"{path}: there are no rules. Add a [dictionary], [patterns.NAME] or [block].")
    return words, patterns, blocked


def _lists(section: object, key: str, folder: Path) -> WordLists:
    lists: dict[str, list[str | Path]] = {}
    for label, given in _table(section, f"[{key}]").items():
        where = f"[{key}] {label}"
        if not isinstance(given, list | dict):
            raise SpanloomError(
                f'{where} must be a list of words, ["南京"], or name files, {{ files = ["places.txt"] }}, '
                f"not {quote(given)}."
            )
        parts = _table({"words": given} if isinstance(given, list) else given, where, ("words", "files"))
        words, files = (_strings(parts.get(part, []), f"{where}: {part}") for part in ("words", "files"))
        lists[label] = [*words, *(folder / Path(file).expanduser() for file in files)]
    return lists


def _pattern(name: str, given: object, lists: _Lists) -> Pattern:
    where = f"[patterns.{name}]"
    table = _table(given, where, ("regex", "builtin", "label"))
    for key, value in table.items():
        if not isinstance(value, str) or not value.strip():
            raise SpanloomError(f"{where}: {key} must be text in quotation marks, not {quote(value)}.")
    if ("regex" in table) == ("builtin" in table):
        raise SpanloomError(f"{where} needs either regex = '...' or builtin = \"...\", and not both.")
    label = table["label"].strip() if "label" in table else None
    if "regex" in table:
        if "\b" in table["regex"]:
            raise SpanloomError(
                rf"{where}: between double quotation marks \b is a backspace. Use single ones."
            )
        named = {key: lists[key] for key in names_in(table["regex"]) if key in lists}
        return Pattern(name, table["regex"], label, lists=named)
    builtin = table["builtin"].strip().lower()
    if builtin not in BUILTIN:
        raise SpanloomError(f"{where}: {unknown('builtin pattern', table['builtin'], BUILTIN)}")
    if not label:
        raise SpanloomError(f'{where} needs a label for its spans, such as label = "{builtin.upper()}".')
    return Pattern(name, BUILTIN[builtin], label, check=builtin if builtin in CHECKS else None)


def _table(value: object, where: str, keys: Iterable[str] = ()) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise SpanloomError(
            f"{where} must be a table, under a heading such as [dictionary] or [patterns.NAME], "
            f"not {quote(value)}."
        )
    for key in value if keys else ():
        if key not in keys:
            raise SpanloomError(f"in {where}, {unknown('key', key, keys)}")
    return value


def _strings(value: object, where: str) -> list[str]:
    if not isinstance(value, list):
        raise SpanloomError(f"{where} must be a list in square brackets, not {quote(value)}.")
    for item in value:
        if not isinstance(item, str):
            raise SpanloomError(f"{where} must each be in quotation marks, and {quote(item)} is not.")
    return value
