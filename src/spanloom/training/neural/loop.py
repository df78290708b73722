"""The one training loop. It trains taggers, students and masked language models."""

import copy
import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any, Generic

import numpy as np
import torch
from torch import Tensor, nn

from spanloom.errors import SpanloomError
from spanloom.model.config import Config
from spanloom.networks.backbones.module import find_backbone
from spanloom.training.data.examples import Batch
from spanloom.training.neural.checkpoint import Checkpoint, Net, State
from spanloom.training.neural.hardware import Hardware
from spanloom.training.neural.optimizer import make_optimizer, set_rates
from spanloom.training.options import TrainingOptions
from spanloom.training.progress import Progress

_STEPS_TO_ESTIMATE = 5


@dataclass(frozen=True)
class Task(Generic[Net]):
    """What a network is to learn: its batches, its loss and its evaluation."""

    config: Config  # with every setting resolved
    steps_per_epoch: int
    units: int  # in an epoch, for the estimate of time
    weight: float  # the total weight of an epoch's examples
    # An epoch's steps for a number of processes. The gradients of a step's batches are accumulated.
    steps: Callable[[np.random.Generator, int], Iterator[Sequence[Batch]]]
    loss: Callable[[Net, Batch], Tensor]  # summed over the batch
    evaluate: Callable[[Net], dict[str, Any]]  # the dev figures: `dev_loss`, and `dev_f1` if there is one
    dev_spans: int = 0  # how many `dev_f1` was measured on

    def best_epoch(self, history: Sequence[Mapping[str, Any]]) -> int:
        """The epoch with the highest dev F1. Ties go to the lowest dev loss. It is 0 for an empty history.

        On few spans the highest F1 is mostly luck. So with `dev_margin`, it is the latest epoch that comes
        within so many standard errors of it, or of that epoch's recall where F1 is unknown.
        """
        if not history:
            return 0
        best = max(history, key=lambda line: (line.get("dev_f1") or 0, -line["dev_loss"]))
        figure = "dev_recall" if best.get("dev_f1") is None else "dev_f1"
        if self.config.dev_margin and (highest := best.get(figure)) is not None:
            rate = min(max(highest, 0.05), 0.95)
            margin = self.config.dev_margin * math.sqrt(rate * (1 - rate) / max(self.dev_spans, 1))
            best = next(line for line in reversed(history) if line[figure] >= highest - margin)
        return int(best["epoch"])


def fit(
    task: Task[Net],
    network: Net,
    hardware: Hardware,
    options: TrainingOptions,
    checkpoint: Checkpoint | None = None,
) -> list[dict[str, Any]]:
    """Train the network, leave it with its best epoch's weights, and return the history."""
    config, seed, progress = task.config, options.seed, options.progress
    assert config.epochs
    assert config.patience
    steps, state = config.epochs * task.steps_per_epoch, _initial_state(network, config, hardware)
    if checkpoint and options.resume and checkpoint.path.exists():
        checkpoint.restore(state)
    if hardware.broadcast(state.step) != state.step:
        raise SpanloomError("the processes found different checkpoints. Give -o a folder that they share.")
    first_step, seconds, units = state.step, 0.0, 0

    while state.step < steps and len(state.history) - task.best_epoch(state.history) < config.patience:
        epoch, steps_done = divmod(state.step, task.steps_per_epoch)
        for batches in islice(
            task.steps(np.random.default_rng([seed, epoch]), hardware.processes), steps_done, None
        ):
            started = time.perf_counter()
            state.epoch_loss += _step(task, state, hardware, batches, seed, steps)
            state.step += 1
            if state.step > first_step + 1:  # the first step includes the warm-up
                seconds += time.perf_counter() - started
                units += sum(int(batch.lengths.sum()) for batch in batches)
            finished = None if state.step % task.steps_per_epoch else _finish_epoch(task, state, hardware)
            if checkpoint and not hardware.rank and (finished or state.step % config.checkpoint_steps == 0):
                checkpoint.save(state)
            if progress and not hardware.rank:
                left = (steps - state.step) / task.steps_per_epoch * task.units * seconds / max(units, 1)
                estimate = left if state.step - first_step > _STEPS_TO_ESTIMATE else None
                progress(Progress(state.step, steps, config.epochs, finished, estimate))

    network.load_state_dict(state.best)
    network.zero_grad()
    if backbone := find_backbone(network.eval()):
        backbone.precision = torch.float32
    return state.history


def _initial_state(network: Net, config: Config, hardware: Hardware) -> State[Net]:
    if backbone := find_backbone(network):
        backbone.precision = hardware.precision(config.precision)
    optimizer = make_optimizer(network, backbone, config)
    half = bool(backbone and backbone.precision == torch.float16)  # small gradients underflow
    scaler = torch.amp.GradScaler(hardware.device.type, init_scale=1024.0, enabled=half)
    return State(network, copy.deepcopy(network) if config.averaging else network, optimizer, scaler)


def _step(
    task: Task[Net], state: State[Net], hardware: Hardware, batches: Sequence[Batch], seed: int, steps: int
) -> float:
    config, network = task.config, state.network
    weights = [weight for weight in network.parameters() if weight.requires_grad]
    set_rates(state.optimizer, config, state.step, steps)
    state.optimizer.zero_grad()
    if not network.training:
        network.train()

    def backward() -> Tensor:
        total = torch.zeros((), device=hardware.device)
        for part, batch in islice(enumerate(batches), hardware.rank, None, hardware.processes):
            hardware.seed(seed, state.step + 1, part)
            loss = task.loss(network, batch)
            # Dividing by the mean weight of a step, not by this step's, lets a record's weight count in full.
            scaled: Any = state.scaler.scale(loss * task.steps_per_epoch / task.weight)
            scaled.backward()
            total += loss.detach()
        return total

    loss = backward()
    if config.adversarial:
        with perturbed(network, config.adversarial):
            backward()
    if hardware.processes > 1:
        for weight in weights:
            weight.grad = torch.zeros_like(weight) if weight.grad is None else weight.grad
        hardware.all_reduce([loss, *(weight.grad for weight in weights if weight.grad is not None)])
    state.scaler.unscale_(state.optimizer)
    norm = torch.nn.utils.clip_grad_norm_(weights, config.clip, foreach=True).item()
    # In float16 a gradient may overflow. The scaler then skips the step, and scales less.
    if not math.isfinite(loss.item() + (0 if state.scaler.is_enabled() else norm)):
        raise _diverged(config, state, loss.item(), norm)
    state.scaler.step(state.optimizer)
    state.scaler.update()
    if config.averaging:
        with torch.no_grad():  # a moving average, short at first while the weights are still poor
            horizon = max(1.0, min(config.averaging * steps, state.step / 4))
            for average, value in zip(state.average.parameters(), network.parameters(), strict=True):
                average.lerp_(value, 1 / horizon)
    return loss.item()


@contextmanager
def perturbed(network: nn.Module, distance: float) -> Iterator[None]:
    """Move the embeddings `distance` along their gradient for the block (FGM: Miyato et al. 2017)."""
    tables: list[Tensor] = [module.weight for module in network.modules() if isinstance(module, nn.Embedding)]
    if backbone := find_backbone(network):
        tables = [backbone.embedding_table]
    originals = [(table.data, table.data.clone(), table.grad) for table in tables if table.grad is not None]
    norm = math.hypot(*(gradient.norm().item() for _, _, gradient in originals))
    for table, _, gradient in originals if 0 < norm < math.inf else ():
        table.add_(gradient, alpha=distance / norm)
    yield
    for table, original, _ in originals:
        table.copy_(original)


def _finish_epoch(task: Task[Net], state: State[Net], hardware: Hardware) -> dict[str, Any]:
    line = {
        "epoch": len(state.history) + 1,
        "step": state.step,
        "train_loss": state.epoch_loss / task.weight,
    }
    line = hardware.broadcast(line | task.evaluate(state.average.eval()))
    state.history.append(line)
    state.epoch_loss = 0.0
    if task.best_epoch(state.history) == line["epoch"]:
        state.best = {name: value.to("cpu", copy=True) for name, value in state.average.state_dict().items()}
    return line


def _diverged(config: Config, state: State[Net], loss: float, norm: float) -> SpanloomError:
    largest = max(float(w.detach().abs().nan_to_num(math.inf).max()) for w in state.network.parameters())
    return SpanloomError(
        f"training diverged at step {state.step + 1}: the loss is {loss:g}, the gradient's norm "
        f"{norm:g} and the largest weight {largest:g}. Lower the learning rate, now "
        f"{config.learning_rate:g}, with --set learning_rate=…, or the gradient limit with --set clip=…."
    )
