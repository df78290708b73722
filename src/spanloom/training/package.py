"""Putting a trained network, and all that tagging needs beside it, into a model's files."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import safetensors.numpy

from spanloom.metrics.profile import deciles, profile
from spanloom.metrics.scores import evaluate, judged
from spanloom.networks.network import Network
from spanloom.tagging.calibration import Calibration
from spanloom.tagging.features import UNKNOWN
from spanloom.tagging.folder import ModelFiles
from spanloom.tagging.stream import tag_stream
from spanloom.tagging.tagger import HISTORY
from spanloom.text.doc import Doc
from spanloom.training.export import export
from spanloom.training.plan import Plan

GRAPH, WEIGHTS, VOCABULARIES = "network.onnx", "weights.safetensors", "vocabularies.safetensors"


def package(
    plan: Plan,
    network: Network,
    dev: Sequence[Doc],
    history: Sequence[Mapping[str, Any]],
    run: Mapping[str, Any],
) -> ModelFiles:
    """`run` tells how the model was trained. An empty `dev` leaves probabilities uncalibrated."""
    encoding = plan.encoding
    graph, weights, initializers = export(network, plan.examples.ids)
    calibration, dev_summary = _judge(plan, network, dev) if dev else (Calibration(), None)
    scorer = {"kind": "onnx", "graph": GRAPH, "weights": WEIGHTS, "vocabularies": VOCABULARIES}
    head = {
        "scorer": 0,
        "labels": encoding.tagset.labels,
        "scheme": encoding.tagset.scheme,
        "chain": {part: f"heads.0.{part}" for part in ("moves", "start", "end")},
        "calibration": asdict(calibration),
    }
    description = {
        "config": plan.config.model_dump(),
        "training": run,
        "units": encoding.units,
        "windows": asdict(encoding.windowing),
        "scorers": [scorer | {"initializers": initializers}],
        "heads": [head],
        "dev": dev_summary,
        "profile": profile(plan.docs),
        "folding": asdict(encoding.featurizer.folding),
    }
    files = {
        GRAPH: graph,
        WEIGHTS: safetensors.numpy.save(weights),
        VOCABULARIES: safetensors.numpy.save(dict(encoding.featurizer.vocabularies)),
        HISTORY: "".join(json.dumps(line) + "\n" for line in history).encode(),
    }
    return ModelFiles.pack(description, files)


def _judge(plan: Plan, network: Network, dev: Sequence[Doc]) -> tuple[Calibration, dict[str, Any]]:
    """Calibrate on the dev set, and record how the model behaves on text that it was not trained on."""
    predicted = list(tag_stream(plan.decoder(network), dev))
    verdicts = [verdict for pair in zip(dev, predicted, strict=True) for verdict in judged(*pair)]
    probabilities = [span.score or 0.0 for span, _ in verdicts]
    calibration = Calibration.fit(probabilities, [right for _, right in verdicts])
    trained = {span.text for doc in plan.docs for span in doc.spans}
    units = plan.encoding(Doc(doc.text) for doc in dev).ids["unit"]
    return calibration, evaluate(dev, predicted).to_dict() | {
        "records": len(dev),
        "characters": sum(len(doc.text) for doc in dev),
        "score_deciles": deciles(calibration(probabilities).tolist()),
        "unknown_unit_share": np.count_nonzero(units == UNKNOWN) / max(len(units), 1),
        "unseen_mention_share": sum(span.text not in trained for span, _ in verdicts) / max(len(verdicts), 1),
    }
