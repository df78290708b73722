"""The error and the warning that spanloom raises, and the phrases their messages share."""

import difflib
import warnings
from collections.abc import Collection, Iterable, Sequence
from importlib.util import find_spec


class SpanloomError(ValueError):
    """An error that the caller can put right. The message gives the place, the cause and the remedy.

    Example:
        try:
            docs = spanloom.read("train.jsonl")
        except spanloom.SpanloomError as error:
            print(error)
    """


class SpanloomWarning(UserWarning):
    """The job went on, but something was repaired or dropped, or the result is likely to be poor.

    Example:
        warnings.simplefilter("error", spanloom.SpanloomWarning)  # stop at the first one
    """


def warn(message: str) -> None:
    warnings.warn(message, SpanloomWarning, stacklevel=3)


def unknown(kind: str, name: str, known: Iterable[str]) -> SpanloomError:
    """The error for a mistyped name: it offers the nearest match, or else every choice."""
    choices = list(known)
    nearest = difflib.get_close_matches(name.lower(), choices, n=1)
    remedy = f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from: {', '.join(choices)}."
    return SpanloomError(f"unknown {kind} {name!r}. {remedy}")


def check_known(kind: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise unknown(kind, name, known)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(items: Sequence[object], limit: int = 10) -> str:
    """The first few items, and how many are left."""
    shown = ", ".join(map(str, items[:limit]))
    return shown if len(items) <= limit else f"{shown} and {len(items) - limit:,} more"


def quote(value: object, limit: int = 60) -> str:
    """A user's value, short enough for a message."""
    shown = repr(value)
    return shown if len(shown) <= limit else shown[:limit] + "…"


def require_extra(extra: str, what: str, *libraries: str) -> None:
    """Raise, naming the extra to install, if one of these optional libraries is missing."""
    if missing := [library for library in libraries if not find_spec(library)]:
        raise SpanloomError(f'{what} needs {missing[0]}. In the checkout, run: pip install ".[{extra}]"')
