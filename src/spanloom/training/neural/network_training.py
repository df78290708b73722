"""Training a network, from a `Setup` to a model's files."""

import copy
import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from spanloom.metrics.scores import evaluate
from spanloom.model.folder import HISTORY, ModelFiles, json_lines
from spanloom.model.manifest import Training
from spanloom.networks.export import with_network
from spanloom.networks.network import Network
from spanloom.tagging.decoder import BATCH_UNITS
from spanloom.tagging.features.featurizer import batches_by_length
from spanloom.text.doc import Doc, is_matched
from spanloom.training.data.candidates import with_candidate_priors
from spanloom.training.data.corpus import fingerprint, trimmed
from spanloom.training.data.imbalance import label_weights
from spanloom.training.neural.checkpoint import Checkpoint
from spanloom.training.neural.hardware import Hardware
from spanloom.training.neural.loop import Task, fit
from spanloom.training.neural.objective import Objective, PreviousModel
from spanloom.training.neural.plan import Plan, make_plan
from spanloom.training.neural.warm_start import with_old_labels
from spanloom.training.options import TrainingOptions
from spanloom.training.settings import thread_count
from spanloom.training.setup import Setup


def fit_network(
    setup: Setup,
    dev: Sequence[Doc],
    options: TrainingOptions,
    checkpoint_path: Path | None,
    stale: Sequence[Path],
) -> ModelFiles:
    hardware, original_docs = Hardware.of(options.device, thread_count(setup.config, options)), setup.docs
    if base := setup.resources.base:
        docs, dev = (with_old_labels(part, base, setup.builder.layout) for part in (original_docs, dev))
        setup = replace(setup, docs=docs)
    plan = make_plan(setup)
    checkpoint = (
        Checkpoint(checkpoint_path, _identity(setup, plan, dev, options.seed), stale)
        if checkpoint_path
        else None
    )
    with hardware.activated():
        hardware.seed(options.seed, 0)
        network = plan.network().to(hardware.device)
        task = _task(plan, network, dev or setup.docs)
        history = fit(task, network, hardware, options, checkpoint)
        model = replace(plan.setup, docs=original_docs).model_files(plan.builder)
        model = with_network(model, network.cpu(), plan.examples.ids)
    coverage = {name: vectors.coverage(plan.key_counts[name]) for name, vectors in plan.vectors.items()}
    summary = Training(best_epoch=task.best_epoch(history), vectors=coverage or None)
    return model.updated({HISTORY: json_lines(history)}, training=summary)


def _task(plan: Plan, network: Network, dev: Sequence[Doc]) -> Task[Network]:
    train = plan.setup.docs  # also evidence for the priors of the dev candidates
    examples = plan.builder(with_candidate_priors([*train, *trimmed(dev)])[len(train) :])
    unweighted = Objective(plan.builder.layout, plan.config.class_weight)
    has_precision = not all(map(is_matched, dev))  # matches can confirm a span, but never refute one

    def evaluate_on_dev(network: Network) -> dict[str, Any]:
        scores = evaluate(dev, plan.pipeline(network)(dev))
        with torch.inference_mode():
            batches = map(examples.batch, batches_by_length(examples.lengths, BATCH_UNITS))
            loss = sum(unweighted(network, batch).item() for batch in batches)
        return {
            "dev_loss": loss / (examples.weights.sum().item() or 1),
            "dev_precision": scores.precision if has_precision else None,
            "dev_recall": scores.recall,
            "dev_f1": scores.f1 if has_precision else None,
        } | ({"dev_classes": dict(scores.classes)} if scores.classes else {})

    loss, spans = _objective(plan, network), sum(len(doc.spans) for doc in dev)
    return Task(
        plan.config, plan.steps_per_epoch, plan.units, plan.weight, plan.steps, loss, evaluate_on_dev, spans
    )


def _objective(plan: Plan, network: Network) -> Objective:
    config, layout, base = plan.config, plan.builder.layout, plan.setup.resources.base_layout
    previous = PreviousModel(copy.deepcopy(network).eval(), base.labels) if base else None
    weights = label_weights(config, plan.setup.docs, layout.labels)
    soft_labels = plan.setup.resources.soft_labels
    teacher_chains = soft_labels.chains if soft_labels else ()
    return Objective(layout, config.class_weight, weights, config.focal, previous, teacher_chains)


def _identity(setup: Setup, plan: Plan, dev: Sequence[Doc], seed: int) -> dict[str, Any]:
    """What must be unchanged for a run to be resumed. A name that ends in "data" stands for a digest."""
    resources = setup.resources
    inputs = {
        "dictionary data": resources.lists,
        "segmenter's data": resources.segmenter and resources.segmenter.manifest.checksums,
        "initial model's data": resources.base and resources.base.manifest.checksums,
        "teacher or its data": resources.soft_labels and resources.soft_labels.digests,
        "vector data": [
            hashlib.sha256(vectors.keys.tobytes() + vectors.values.tobytes()).hexdigest()
            for vectors in plan.vectors.values()
        ],
    }
    return (
        {"training data": fingerprint(setup.docs), "dev data": fingerprint(dev)}
        | {name: hashlib.sha256(json.dumps(value).encode()).hexdigest() for name, value in inputs.items()}
        | {"encoder's data": setup.backbone.fingerprint, "labels": plan.builder.layout.labels, "seed": seed}
        | setup.config.identity()
    )
