"""A network's training, from a job to a model's files."""

import copy
import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch

from spanloom.errors import SpanloomError
from spanloom.networks.network import Network
from spanloom.tagging.calibration import Calibration
from spanloom.tagging.folder import ModelFiles
from spanloom.tagging.tagger import HISTORY
from spanloom.text.doc import Doc
from spanloom.training.checkpoint import Checkpoint
from spanloom.training.data import fingerprint
from spanloom.training.export import export
from spanloom.training.imbalance import label_weights
from spanloom.training.inherit import with_old_labels
from spanloom.training.job import Job
from spanloom.training.loop import best_epoch, fit, seed_torch
from spanloom.training.objective import Objective, Teacher
from spanloom.training.package import json_lines, package
from spanloom.training.plan import Plan, make_plan
from spanloom.training.progress import Progress

GRAPH, TYPER = "network.onnx", "typer.onnx"


def fit_network(
    job: Job,
    dev: Sequence[Doc],
    seed: int,
    checkpoint_path: Path | None,
    resume: bool,
    device_name: str,
    threads: int,
    progress: Callable[[Progress], None] | None,
) -> ModelFiles:
    device, given = _device(device_name), job.docs
    if base := job.sources.base:
        docs, dev = (with_old_labels(part, base, job.encoding.layout) for part in (given, dev))
        job = replace(job, docs=docs)
    plan = make_plan(job)
    checkpoint = Checkpoint(checkpoint_path, _identity(job, plan, dev, seed)) if checkpoint_path else None
    resume = resume and bool(checkpoint and checkpoint.path.exists())
    with _borrowing_torch(device, threads):
        seed_torch(seed, 0, device)
        network = plan.network().to(device)
        history = fit(
            plan, network, _objective(plan, network), dev or job.docs, seed, checkpoint, resume, progress
        )
        graphs, weights = export(network.cpu(), plan.examples.ids)

    scorer = {"kind": "onnx", "graph": GRAPH, "initializers": graphs[0].initializers}
    parameters = sum(map(torch.numel, network.parameters()))
    model = package(replace(plan.job, docs=given), plan.encoding, scorer, weights, parameters)
    coverage = {name: vectors.coverage(plan.tallies[name]) for name, vectors in plan.vectors.items()}
    run = {"best_epoch": best_epoch(history), "vectors": coverage or None}
    if network.typer:
        typer = {"graph": TYPER, "initializers": graphs[1].initializers, "calibration": asdict(Calibration())}
        model = model.but(
            {"typer": typer | {"threshold": plan.config.domain_threshold}}, {TYPER: graphs[1].data}
        )
    return model.but({"training": run}, {GRAPH: graphs[0].data, HISTORY: json_lines(history)})


def _objective(plan: Plan, network: Network) -> Objective:
    config, layout, earlier = plan.config, plan.encoding.layout, plan.job.sources.layout
    teacher = Teacher(copy.deepcopy(network).eval(), earlier.labels) if earlier else None
    weights = label_weights(config, plan.job.docs, layout.labels)
    return Objective(layout, config.class_weight, weights, config.focal, teacher)


def _identity(job: Job, plan: Plan, dev: Sequence[Doc], seed: int) -> dict[str, Any]:
    """What must be unchanged for a run to be resumed. A name that ends in "data" stands for a digest."""
    sources = job.sources
    inputs = {
        "dictionary data": sources.lists,
        "segmenter's data": sources.segmenter and sources.segmenter.manifest["checksums"],
        "initial model's data": sources.base and sources.base.manifest["checksums"],
        "vector data": [
            hashlib.sha256(vectors.values.tobytes()).hexdigest() for vectors in plan.vectors.values()
        ],
    }
    return (
        {"training data": fingerprint(job.docs), "dev data": fingerprint(dev)}
        | {name: hashlib.sha256(json.dumps(value).encode()).hexdigest() for name, value in inputs.items()}
        | {"labels": plan.encoding.layout.labels, "seed": seed}
        | {f"setting {name}": value for name, value in job.config if name != "checkpoint_steps"}
    )


@contextmanager
def _borrowing_torch(device: torch.device, threads: int) -> Iterator[None]:
    """Give the caller back its random state and its number of threads."""
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        with torch.random.fork_rng([] if device.type == "cpu" else [device], device_type=device.type):
            yield
    finally:
        torch.set_num_threads(before)


def _device(name: str) -> torch.device:
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:  # as PyTorch reports a missing backend
        cause = str(error).partition("\n")[0][:200]
        raise SpanloomError(
            f"cannot use device {name!r}: {cause}. Use --device cpu, cuda or cuda:N."
        ) from None
    return device
