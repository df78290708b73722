"""A network's training, from a job to a model's files."""

import copy
import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch

from spanloom.errors import SpanloomError, warn
from spanloom.networks.network import Network
from spanloom.tagging.folder import ModelFiles
from spanloom.tagging.tagger import HISTORY
from spanloom.text.doc import Doc
from spanloom.training.checkpoint import Checkpoint
from spanloom.training.data import fingerprint
from spanloom.training.export import export
from spanloom.training.imbalance import label_weights
from spanloom.training.job import Job
from spanloom.training.loop import best_epoch, fit, seed_torch
from spanloom.training.objective import Objective, Teacher
from spanloom.training.package import json_lines, package
from spanloom.training.plan import Plan, make_plan
from spanloom.training.progress import Progress

GRAPH = "network.onnx"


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
    device, plan = _device(device_name), make_plan(job)
    checkpoint = Checkpoint(checkpoint_path, _identity(job, plan, dev, seed)) if checkpoint_path else None
    if resume and checkpoint and not checkpoint.path.exists():
        warn(f"there is no checkpoint at {checkpoint.path}, so training starts from the beginning.")
        resume = False
    with _borrowing_torch(device, threads):
        seed_torch(seed, 0, device)
        network = plan.network().to(device)
        history = fit(
            plan, network, _objective(plan, network), dev or job.docs, seed, checkpoint, resume, progress
        )
        graph, weights, initializers = export(network.cpu(), plan.examples.ids)

    scorer = {"kind": "onnx", "graph": GRAPH, "initializers": initializers}
    model = package(plan.job, plan.encoding, scorer, weights, sum(map(torch.numel, network.parameters())))
    coverage = {name: vectors.coverage(plan.tallies[name]) for name, vectors in plan.vectors.items()}
    run = {"best_epoch": best_epoch(history), "vectors": coverage or None}
    return model.but({"training": run}, {GRAPH: graph, HISTORY: json_lines(history)})


def _objective(plan: Plan, network: Network) -> Objective:
    config, tagset, sources = plan.config, plan.encoding.tagset, plan.job.sources
    teacher = None
    if sources.base:
        new = [number for number, label in enumerate(tagset.labels) if label not in sources.labels]
        teacher = Teacher(copy.deepcopy(network).eval(), np.isin(tagset.label_of, new))
    return Objective(
        label_weights(config, plan.job.docs, tagset.labels), config.focal, config.class_weight, teacher
    )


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
        | {"labels": list(plan.encoding.tagset.labels), "seed": seed}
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
