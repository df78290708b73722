"""What an evaluation scored: the model, and the options that changed its figures."""

import os
import shlex
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

from spanloom.evaluation.evaluate.analysis import Analysis
from spanloom.formats.options import ReadOptions
from spanloom.language import Phrase, counted, joined, listed, say
from spanloom.tagging.predictions import Predictions
from spanloom.text.doc import Doc

if TYPE_CHECKING:
    from spanloom.tagging.tagger import Tagger

_DEFAULTS = asdict(ReadOptions()) | {
    "min_score": 0,
    "given_words": False,
    "given_spans": False,
    "mode": "strict",
    "seed": 0,
    "device": "cpu",
}


def with_provenance(
    analysis: Analysis, tagger: "Tagger | None", predicted: Iterable[Doc], options: Mapping[str, Any]
) -> Analysis:
    """The analysis, naming its model and those options that are not at their defaults."""
    if isinstance(predicted, Predictions):
        tagger, options = predicted.tagger, {**predicted.options, **options}
    changed = {name: _plain(value) for name, value in options.items() if value != _DEFAULTS.get(name)}
    return replace(analysis, model=_describe_model(tagger) if tagger else None, options=changed)


def provenance_lines(analysis: Analysis) -> Iterator[tuple[str, str]]:
    """A heading and a line for the model and for the options, where there are any."""
    if analysis.model:
        yield say("model"), analysis.model
    if analysis.options:
        yield (
            say("options"),
            " ".join(flag for option in analysis.options.items() for flag in _flags(*option)),
        )


def _describe_model(tagger: "Tagger") -> Phrase:
    """Such as "models/claims (crf, fingerprint 3fa2b1c9)"."""
    kind = tagger.model.manifest.training.get("preset") or tagger.model.manifest.kind
    name, fingerprint = tagger.name or say("in memory"), tagger.fingerprint[:8]
    parts = [say("{name} ({kind}, fingerprint {fingerprint})", name=name, kind=kind, fingerprint=fingerprint)]
    for layer in tagger.model.manifest.rules:
        if layer.forced:
            words, patterns = counted(layer.words, "word"), counted(len(layer.patterns), "pattern")
            rules = say("held to rules with {words} and {patterns}", words=words, patterns=patterns)
            for_labels = say("{rules} for {labels}", rules=rules, labels=listed(layer.labels))
            parts.append(for_labels if layer.labels else rules)
    return joined(say(", "), parts)


def _plain(value: object) -> object:
    """As JSON can hold it."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.item() if hasattr(value, "item") else value  # NumPy's numbers


def _flags(name: str, value: object) -> Iterator[str]:
    """An option as it is typed on the command line."""
    flag = "--from" if name == "format" else f"--{name.replace('_', '-')}"
    if value is True:
        yield flag
    elif isinstance(value, dict):
        yield from (f"{flag} {_shell_word(f'{key}={item}')}" for key, item in value.items())
    elif isinstance(value, list) and name in ("covers", "label_columns"):
        yield f"{flag} {_shell_word(','.join(value))}"
    else:
        yield from (
            f"{flag} {_shell_word(str(item))}" for item in (value if isinstance(value, list) else [value])
        )


def _shell_word(word: str) -> str:
    return word if len(word.split()) == 1 and word == word.strip() else shlex.quote(word)
