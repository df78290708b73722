"""Masked-language modelling, as a task for the training loop."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Generic

import numpy as np
import torch
from torch import Tensor

from spanloom.model.config import Config
from spanloom.networks.backbones.base import Backbone
from spanloom.tagging.features.featurizer import batches_by_length
from spanloom.training.data.examples import Batch, ExampleBuilder, Examples
from spanloom.training.neural.batches import epoch_batches
from spanloom.training.neural.checkpoint import Net
from spanloom.training.neural.hardware import Hardware
from spanloom.training.neural.loop import Task
from spanloom.training.settings import with_schedule

SELECTED = 0.15  # the share of positions to predict, as in BERT
WORD_STARTS = "opens_word"  # the key among a batch's ids that turns on whole-word masking

_EVALUATION_UNITS = 4096


class MaskedLanguageModel(ABC, Generic[Net]):
    """An encoder with a head that predicts what is hidden from it."""

    name: str
    backbone: Backbone
    network: Net
    builder: ExampleBuilder

    @abstractmethod
    def positions(self, examples: Examples) -> int:
        """How many of the examples' positions may be selected."""

    @abstractmethod
    def losses(self, network: Net, batch: Batch) -> Tensor:
        """The cross-entropy at each position that it selects at random."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write the encoder as `train --encoder` reads it."""

    def epochs(self, units: int) -> int | None:
        """The default for a text of this size, or `None` for as many as in fine-tuning."""
        return None

    def prepare(self, task: Task[Net], hardware: Hardware, seed: int) -> None:
        """Make the network ready to be scored and trained."""
        self.network.to(hardware.device)


def masked_lm_task(
    config: Config,
    model: MaskedLanguageModel[Net],
    examples: Examples,
    held_out: Examples,
    hardware: Hardware,
) -> Task[Net]:
    units, selected = int(examples.lengths.sum()), SELECTED * model.positions(examples)
    config, steps_per_epoch = with_schedule(
        config.with_defaults(epochs=model.epochs(units)), examples.lengths
    )

    def steps(random: np.random.Generator, processes: int) -> Iterator[list[Batch]]:
        return epoch_batches(
            [(examples, np.arange(len(examples)))], config, steps_per_epoch, random, processes
        )

    def evaluate(network: Net) -> dict[str, Any]:
        hardware.seed(0, 0)  # the same positions every time
        with torch.no_grad():
            batches = map(held_out.batch, batches_by_length(held_out.lengths, _EVALUATION_UNITS))
            losses = torch.cat([model.losses(network, batch) for batch in batches])
        return {"dev_loss": losses.sum().item() / max(len(losses), 1)}

    def loss(network: Net, batch: Batch) -> Tensor:
        return model.losses(network, batch).sum()

    return Task(config, steps_per_epoch, units, selected, steps, loss, evaluate)
