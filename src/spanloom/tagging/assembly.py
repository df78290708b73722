"""From a model's files to the pipeline that tags with them. `packing` goes the other way."""

from collections.abc import Container, Mapping
from typing import Any, cast, get_args

from numpy.typing import NDArray

from spanloom.errors import SpanloomError
from spanloom.model.folder import ModelFiles
from spanloom.model.manifest import RulesEntry
from spanloom.rules.matching import Rules
from spanloom.tagging.decoder import BATCH_UNITS, Decoder
from spanloom.tagging.features.featurizer import Featurizer
from spanloom.tagging.features.hub_tokenizer import HubTokenizer
from spanloom.tagging.features.keys import FEATURES
from spanloom.tagging.features.lexicon import Lexicon
from spanloom.tagging.features.pieces import BigramPieces, Pieces, open_pieces
from spanloom.tagging.heads import Head, legal_chain
from spanloom.tagging.mention_classifier import MentionClassifier
from spanloom.tagging.numbers import LearnedRules
from spanloom.tagging.pipeline import Pipeline
from spanloom.tagging.scorers import fused
from spanloom.tagging.scorers.linear import LinearScorer
from spanloom.tagging.scorers.protocols import Scorers
from spanloom.text.tagset import InnerScheme
from spanloom.text.units import UnitKind

Weights = Mapping[str, NDArray[Any]]

_MAX_EMISSIONS = 2_000_000  # in a batch
_FEWEST_DEV_SPANS = 30  # for the probabilities to count as calibrated


def assemble(model: ModelFiles, scorers: Scorers | None = None) -> Pipeline:
    """Build a model's pipeline. `scorers` replace the model's own, as a network on a GPU does."""
    layers = [_rules(model, layer) for layer in model.manifest.rules]
    small_dev = (model.manifest.dev or {}).get("support", 0) < _FEWEST_DEV_SPANS
    return Pipeline(_decoder(model, scorers) if model.manifest.scorers else None, layers, small_dev)


def onnx_scorers(model: ModelFiles, weights: Weights) -> Scorers:
    from spanloom.tagging.scorers import onnx  # the runtime is slow to import, and a fused model needs none

    network, second_stage = model.manifest.scorer, model.manifest.mention_classifier
    tags = onnx.OnnxScorer(model.files[network.graph], network.initializers, weights)
    if not second_stage:
        return Scorers(tags)
    return Scorers(
        tags, onnx.OnnxMentionScorer(model.files[second_stage.graph], second_stage.initializers, weights)
    )


def is_fusable(model: ModelFiles, weights: Weights) -> bool:
    """Whether the fused scorer serves this network, and not ONNX Runtime."""
    return fused.can_fuse({name: weights[name] for name in model.manifest.scorer.initializers})


def _rules(model: ModelFiles, layer: RulesEntry) -> Rules:
    rules, whole_numbers = Rules.from_json(model.files[layer.file]), model.manifest.whole_numbers
    if layer.learned and whole_numbers:
        return LearnedRules(rules.words, rules.patterns, rules.blocked, frozenset(whole_numbers))
    return rules


def _decoder(model: ModelFiles, scorers: Scorers | None) -> Decoder:
    manifest = model.manifest
    _require("number of scorers", len(manifest.scorers), [1])
    _require("scorer", manifest.scorer.kind, ("onnx", "linear"))
    weights, featurizer = model.weights(), _featurizer(model)
    heads, classifier = [], None
    for head in manifest.heads:
        _require("scheme", head.scheme, get_args(InnerScheme))
        scope, parts = head.scope, (weights[head.chain[part]] for part in ("moves", "start", "end"))
        heads.append(Head(scope, legal_chain(scope.tagset, *parts), head.calibration))
    scorers = scorers or _fastest_scorers(model, weights, featurizer)
    if (stage := manifest.mention_classifier) and scorers.mentions:
        domains = manifest.layout.domains
        classifier = MentionClassifier(scorers.mentions, domains, stage.threshold, stage.calibration)

    # An int8 transformer scales its activations over the whole batch, so each row must be a batch of its own.
    batch_units = 1 if manifest.scorer.int8 and featurizer.slow else BATCH_UNITS
    if isinstance(scorers.tags, fused.FusedScorer):
        tags = sum(len(head.tagset) for head in heads)
        batch_units = max(BATCH_UNITS, min(fused.BATCH_UNITS, _MAX_EMISSIONS // tags))
    if not manifest.windows:
        raise LookupError("windows")
    return Decoder(
        manifest.windows,
        featurizer,
        scorers.tags,
        heads,
        classes=manifest.classes,
        overlaps=manifest.layout.overlaps,
        mention_classifier=classifier,
        batch_units=batch_units,
        whole_numbers=frozenset(manifest.whole_numbers or ()),
        on_gpu=scorers.on_gpu,
    )


def _fastest_scorers(model: ModelFiles, weights: Weights, featurizer: Featurizer) -> Scorers:
    manifest = model.manifest
    if manifest.scorer.kind == "linear":
        return Scorers(LinearScorer(weights))
    if is_fusable(model, weights):
        outputs = len(manifest.heads), len(manifest.classes)
        return Scorers(fused.FusedScorer(weights, featurizer, *outputs, manifest.scorer.int8_products))
    return onnx_scorers(model, weights)


def _featurizer(model: ModelFiles) -> Featurizer:
    manifest, vocabularies, lists = model.manifest, model.vocabularies(), model.word_lists()
    _require("kind of unit", manifest.units, get_args(UnitKind))
    for name in vocabularies:
        _require("feature", name.partition(":")[0], FEATURES)
    if not manifest.folding:
        raise LookupError("folding")
    units, segmenter = cast(UnitKind, manifest.units), model.segmenter()
    backbone, hub = manifest.scorer.backbone, manifest.scorer.hub
    pieces: Pieces | None = None
    if backbone:
        content, marks = model.files[backbone.file], backbone.special_tokens
        pieces = open_pieces(units, content, marks.unknown) if marks else BigramPieces(content)
    return Featurizer(
        units,
        manifest.folding,
        vocabularies,
        lexicon=Lexicon(lists, manifest.folding) if lists else None,
        segmenter=assemble(segmenter) if segmenter else None,
        columns=manifest.scorer.columns,
        pieces=pieces,
        tokenizer=HubTokenizer(model.files[hub.tokenizer], hub.whole_words) if hub else None,
    )


def _require(what: str, value: object, known: Container[object]) -> None:
    if value not in known:
        raise SpanloomError(
            f"the model's {what}, {value!r}, is unknown here: a newer spanloom made it. Upgrade spanloom."
        )
