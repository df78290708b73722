"""A token-classification model of the Hugging Face hub as one of ours. Nothing is trained."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch

from spanloom.errors import SpanloomError
from spanloom.networks.heads import ChainHead
from spanloom.tagging.featurizer import Featurizer
from spanloom.tagging.folder import ModelFiles
from spanloom.text.characters import Kind, code_points, kinds_of
from spanloom.text.folding import Folding
from spanloom.text.overlaps import Layout, Scope
from spanloom.text.schemes import PREFIXES, Tag, parse_tag
from spanloom.text.tagset import OUTSIDE
from spanloom.text.units import UnitKind
from spanloom.text.windows import Windowing
from spanloom.training import hub
from spanloom.training.building import build_network
from spanloom.training.config import Config
from spanloom.training.encoder import PretrainedEncoder
from spanloom.training.examples import Encoding
from spanloom.training.job import Job, Sources
from spanloom.training.neural import packaged

_NEVER = -30.0  # the score of a tag that the model lacks
_STAND_INS = "BI", "IM", "ELI", "SUBI"  # the prefixes that may serve for each of `TagSet.roles`, best first
_SAMPLE = "Zorva Tech 在青崖镇, since 2025."


def converted(name: str) -> ModelFiles:
    model, tokenizer, missing = hub.open_model(name, "AutoModelForTokenClassification")
    if missing or not all(kind.endswith("TokenClassification") for kind in model.config.architectures or ()):
        raise SpanloomError(
            f"{name} is not a token-classification model. To fine-tune it, give it to train --encoder."
        )
    rows = {tag: row for row, tag in enumerate(_tags(model.config.id2label))}
    labels = tuple(sorted({tag.label for tag in rows if tag.label}))
    scope = Scope(labels, "bioes" if any(tag.prefix in "EL" for tag in rows) else "bio")
    encoder = PretrainedEncoder.of(name, model, tokenizer, _units(tokenizer))
    size, layout = encoder.capacity, Layout([scope], frozenset())
    shape: dict[str, Any] = {"units": encoder.units, "scheme": scope.scheme, "window": size, "layers": 0}
    config = Config(encoder=name, encoder_layers=encoder.layers, **shape).fine_tuning()
    featurizer = Featurizer(encoder.units, Folding(), pieces=encoder.pieces)
    encoding = Encoding(Windowing(size, size // 8), featurizer, layout)

    with torch.random.fork_rng([]), torch.no_grad():
        network = build_network(config, {}, layout, {}, encoder)
        (head,) = network.heads
        assert isinstance(head, ChainHead)
        _copy(model.classifier, rows, head)
    job, sample = Job(config, [], Sources(encoder=encoder), encoding), encoding.unlabelled([_SAMPLE]).ids
    run = {"preset": None, "seed": None, "dev": None, "init": False, "converted": name}
    return packaged(network, job, encoding, sample).but({"training": run})


def _tags(names: Mapping[int, str]) -> Sequence[Tag]:
    """A name with no prefix runs on over its neighbours if there is an O, and else is one unit's label."""
    ordered = [names[row] for row in range(len(names))]
    bare = "WORD" if PREFIXES.issuperset(set(ordered) - {"O"}) else ""
    return [parse_tag(name, bare) or Tag("I" if "O" in ordered else "S", name) for name in ordered]


def _units(tokenizer: Any) -> UnitKind:
    kinds = kinds_of(code_points("".join(token[0] for token in tokenizer.get_vocab() if token)))
    return "characters" if (kinds == Kind.IDEOGRAPH).mean() > 0.25 else "words"


def _copy(classifier: torch.nn.Linear, rows: Mapping[Tag, int], head: ChainHead) -> None:
    origins = {OUTSIDE: rows.get(Tag("O", ""))}
    head.moves.zero_()
    for label, roles in zip(head.tagset.labels, head.tagset.roles.tolist(), strict=True):
        for tag, prefixes in zip(roles, _STAND_INS, strict=True):
            if origins.get(tag) is None:
                origins[tag] = next((rows[Tag(p, label)] for p in prefixes if Tag(p, label) in rows), None)
        first, inner = roles[:2]
        if origins[first] == origins[inner]:  # with I alone, nothing parts two spans of a label
            head.moves[[first, inner], first] = _NEVER
    for tag, row in origins.items():
        head.scores.weight[tag] = 0 if row is None else classifier.weight[row]
        head.scores.bias[tag] = _NEVER if row is None else classifier.bias[row]
