"""The one training loop."""

import copy
import math
from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
import torch

from spanloom.errors import SpanloomError
from spanloom.metrics.scores import evaluate
from spanloom.networks.network import Network
from spanloom.tagging.decoder import BATCH_UNITS
from spanloom.tagging.featurizer import like_lengths
from spanloom.text.doc import Doc, is_matched
from spanloom.training.candidates import weighed
from spanloom.training.checkpoint import Checkpoint, State
from spanloom.training.config import Config
from spanloom.training.data import trimmed
from spanloom.training.examples import Batch, Examples
from spanloom.training.objective import Objective
from spanloom.training.plan import Plan
from spanloom.training.progress import Progress


def fit(
    plan: Plan,
    network: Network,
    objective: Objective,
    dev: Sequence[Doc],
    seed: int,
    checkpoint: Checkpoint | None = None,
    resume: bool = False,
    progress: Callable[[Progress], None] | None = None,
) -> list[dict[str, Any]]:
    """Train the network, leave it with its best epoch's weights, and return the history."""
    state = State(network, copy.deepcopy(network).eval(), _optimizer(network, plan.config))
    if checkpoint and resume:
        checkpoint.restore(state)
    dev_examples = plan.encoding(weighed([*plan.job.docs, *trimmed(dev)])[len(plan.job.docs) :])
    steps = plan.epochs * plan.steps_per_epoch

    while state.step < steps and len(state.history) - best_epoch(state.history) < plan.patience:
        epoch, done = divmod(state.step, plan.steps_per_epoch)
        for batch in islice(plan.batches(np.random.default_rng([seed, epoch])), done, None):
            seed_torch(seed, state.step + 1, network.device)
            state.epoch_loss += _step(plan, state, objective, batch, steps)
            state.step += 1
            finished = None
            if state.step % plan.steps_per_epoch == 0:
                finished = _finish_epoch(plan, state, dev, dev_examples)
            if checkpoint and (finished or state.step % plan.config.checkpoint_steps == 0):
                checkpoint.save(state)
            if progress:
                progress(Progress(state.step, steps, plan.epochs, finished))

    network.load_state_dict(state.best)
    network.eval()
    return state.history


def best_epoch(history: Sequence[Mapping[str, Any]]) -> int:
    """The epoch with the highest dev F1, and among equals or with none the lowest dev loss; 0 before any."""
    return max(history, key=lambda line: (line["dev_f1"] or 0, -line["dev_loss"]))["epoch"] if history else 0


def seed_torch(seed: int, step: int, device: torch.device) -> None:
    value = int(np.random.SeedSequence([seed, step, 1]).generate_state(1)[0])
    torch.default_generator.manual_seed(value)
    if device.type != "cpu":
        torch.get_device_module(device).manual_seed(value)


def _step(plan: Plan, state: State, objective: Objective, batch: Batch, steps: int) -> float:
    config, network = plan.config, state.network
    for group in state.optimizer.param_groups:
        group["lr"] = _learning_rate(config, state.step, steps)
    network.train()
    loss = objective(network, batch)
    state.optimizer.zero_grad()
    # Dividing by the usual size of a batch, not this one's, lets a record's weight count in full.
    (loss * plan.steps_per_epoch / plan.examples.weights.sum()).backward()
    norm = torch.nn.utils.clip_grad_norm_(network.parameters(), config.clip, foreach=True)
    if not math.isfinite(loss.item() + norm.item()):
        largest = max(
            float(value.detach().abs().nan_to_num(math.inf).max()) for value in network.parameters()
        )
        raise SpanloomError(
            f"training diverged at step {state.step + 1}: the loss is {loss.item():g}, the gradient's norm "
            f"{norm.item():g} and the largest weight {largest:g}. Lower the learning rate, now "
            f"{config.learning_rate:g}, with --set learning_rate=…, or the gradient limit with --set clip=…."
        )
    state.optimizer.step()
    with torch.no_grad():  # the memory is short at first, while the weights are still far from good
        memory = max(1.0, min(config.averaging * steps, state.step / 4))
        for average, value in zip(state.average.parameters(), network.parameters(), strict=True):
            average.lerp_(value, 1 / memory)
    return loss.item()


def _finish_epoch(plan: Plan, state: State, dev: Sequence[Doc], examples: Examples) -> dict[str, Any]:
    network, plain = state.average, Objective(plan.encoding.layout, plan.config.class_weight)
    scores = evaluate(dev, plan.pipeline(network)(dev))
    with torch.inference_mode():
        batches = map(examples.batch, like_lengths(examples.lengths, BATCH_UNITS))
        dev_loss = sum(plain(network, batch).item() for batch in batches)
    judged = not all(map(is_matched, dev))  # matches can show a span to be right, but never wrong
    line = {
        "epoch": len(state.history) + 1,
        "step": state.step,
        "train_loss": state.epoch_loss / plan.examples.weights.sum().item(),
        "dev_loss": dev_loss / (examples.weights.sum().item() or 1),
        "dev_precision": scores.precision if judged else None,
        "dev_recall": scores.recall,
        "dev_f1": scores.f1 if judged else None,
    } | ({"dev_classes": dict(scores.classes)} if scores.classes else {})
    state.history.append(line)
    state.epoch_loss = 0.0
    if best_epoch(state.history) == line["epoch"]:
        state.best = {name: value.clone() for name, value in network.state_dict().items()}
    return line


def _optimizer(network: Network, config: Config) -> torch.optim.Optimizer:
    assert config.weight_decay is not None
    if config.optimizer == "sgd":
        return torch.optim.SGD(network.parameters(), momentum=0.9, weight_decay=config.weight_decay)
    return torch.optim.AdamW(network.parameters(), weight_decay=config.weight_decay, fused=True)


def _learning_rate(config: Config, step: int, steps: int) -> float:
    assert config.learning_rate
    elapsed, warmth = step / steps, min(1.0, (step + 1) / max(config.warmup * steps, 1))
    decay = {"linear": 1 - elapsed, "cosine": (1 + math.cos(math.pi * elapsed)) / 2, "constant": 1.0}
    return config.learning_rate * warmth * decay[config.schedule]
