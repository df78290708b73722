"""From a model's files to the pipeline that tags with them."""

import json
from collections.abc import Container, Mapping, Sequence
from typing import Any, get_args

from numpy.typing import NDArray

from spanloom.errors import SpanloomError
from spanloom.tagging.calibration import Calibration
from spanloom.tagging.decoder import BATCH_UNITS, Decoder
from spanloom.tagging.features import FEATURES
from spanloom.tagging.featurizer import Featurizer
from spanloom.tagging.folder import ModelFiles
from spanloom.tagging.heads import Head, legal_chain
from spanloom.tagging.lexicon import Lexicon
from spanloom.tagging.linear import LinearScorer
from spanloom.tagging.pieces import open_pieces
from spanloom.tagging.scorers import OnnxScorer, Scorer
from spanloom.tagging.stream import Pipeline
from spanloom.tagging.typer import Typer
from spanloom.text.folding import Folding
from spanloom.text.overlaps import Layout
from spanloom.text.rules import Rules
from spanloom.text.tagset import InnerScheme
from spanloom.text.units import UnitKind
from spanloom.text.windows import Windowing


def assemble(model: ModelFiles, scorers: Sequence[Scorer] = ()) -> Pipeline:
    """`scorers` stand in for the model's own: its network's, and then any typer's."""
    layers = [Rules.from_json(model.files[layer["file"]]) for layer in model.manifest["rules"]]
    return Pipeline(_decoder(model, scorers) if model.manifest["scorers"] else None, layers)


def with_layer(model: ModelFiles, rules: Rules, *, forced: bool, learned: bool = False) -> ModelFiles:
    """The model with these rules over whatever it has."""
    name = f"rules-{len(model.manifest['rules'])}.json"
    layer = {
        "file": name,
        "forced": forced,
        "learned": learned,
        "labels": rules.labels,
        "words": sum(map(len, rules.words.values())),
        "patterns": [pattern.name for pattern in rules.patterns],
    }
    return model.but({"rules": [*model.manifest["rules"], layer]}, {name: rules.to_json()})


def _decoder(model: ModelFiles, scorers: Sequence[Scorer]) -> Decoder:
    manifest = model.manifest
    _require("number of scorers", len(manifest["scorers"]), [1])
    (entry,) = manifest["scorers"]
    _require("scorer", entry["kind"], ("onnx", "linear"))
    weights = model.arrays(entry["weights"])
    if entry["kind"] == "linear":
        scorers = [LinearScorer(weights)]
    scorers = scorers or [_onnx(model, graph, weights) for graph in (entry, manifest["typer"]) if graph]
    layout, heads, typer = Layout.stored(manifest), [], None
    for scope, head in zip(layout.scopes, manifest["heads"], strict=True):
        _require("scheme", scope.scheme, get_args(InnerScheme))
        parts = (weights[head["chain"][part]] for part in ("moves", "start", "end"))
        heads.append(Head(scope, legal_chain(scope.tagset, *parts), Calibration(**head["calibration"])))
    if stage := manifest["typer"]:
        calibration = Calibration(**stage["calibration"])
        typer = Typer(scorers[1], layout.domains, stage["threshold"], calibration)
    reading = Windowing(**manifest["windows"]), _featurizer(model), scorers[0]
    # An int8 encoder scales its activations by the whole batch, so each row has to be one by itself.
    alone = entry.get("int8") and entry.get("encoder")
    return Decoder(*reading, heads, manifest["classes"], layout.overlaps, typer, 1 if alone else BATCH_UNITS)


def _onnx(model: ModelFiles, entry: Mapping[str, Any], weights: Mapping[str, NDArray[Any]]) -> OnnxScorer:
    return OnnxScorer(model.files[entry["graph"]], {name: weights[name] for name in entry["initializers"]})


def _featurizer(model: ModelFiles) -> Featurizer:
    manifest, entry = model.manifest, model.manifest["scorers"][0]
    vocabularies, folding = model.arrays(entry["vocabularies"]), Folding(**manifest["folding"])
    _require("kind of unit", manifest["units"], get_args(UnitKind))
    for name in vocabularies:
        _require("feature", name.partition(":")[0], FEATURES)
    lists = entry["dictionary"] and json.loads(model.files[entry["dictionary"]["file"]])
    segmenter, encoder = model.part("segmenter"), entry.get("encoder")
    return Featurizer(
        manifest["units"],
        folding,
        vocabularies,
        lists and Lexicon(lists, folding),
        assemble(segmenter) if segmenter else None,
        entry["columns"],
        encoder and open_pieces(manifest["units"], model.files[encoder["file"]], encoder["marks"]["unknown"]),
    )


def _require(what: str, value: object, known: Container[object]) -> None:
    if value not in known:
        raise SpanloomError(
            f"the model's {what}, {value!r}, is unknown here: a newer spanloom made it. Upgrade spanloom."
        )
