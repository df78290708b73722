"""The small encoder as a masked language model.

It was distilled from BERT's states, so it has no head, and a new one learns alone at first. The gain grows
with how far the encoder then moves, so it learns long and at a high rate.
"""

import math
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from spanloom.errors import SpanloomError
from spanloom.model.config import Config
from spanloom.networks.backbones.small.backbone import SmallBackbone
from spanloom.networks.backbones.small.module import SmallEncoder, hide
from spanloom.tagging.features.featurizer import Featurizer
from spanloom.tagging.features.pieces import PIECES
from spanloom.tagging.features.vocabulary import UNKNOWN
from spanloom.text.folding import standard_folding
from spanloom.text.overlaps import Layout
from spanloom.text.windows import Windowing
from spanloom.training.data.examples import Batch, ExampleBuilder, Examples
from spanloom.training.neural.hardware import Hardware
from spanloom.training.neural.loop import Task, fit
from spanloom.training.options import TrainingOptions
from spanloom.training.settings import usual_window
from spanloom.training.transfer.masked_lm import SELECTED, WORD_STARTS, MaskedLanguageModel

# In place of the settings for fine-tuning. `learning_rate` is the head's.
DEFAULTS = {"encoder_learning_rate": 2e-3, "learning_rate": 3e-3, "averaging": 0.0, "precision": "auto"}
CHARACTERS_TO_READ, MOST_EPOCHS = 10_000_000, 15
HEAD_STEPS = 200  # the most steps that the head takes alone
MIN_KNOWN_SHARE = 0.5


class CharacterPredictor(nn.Module):
    def __init__(self, encoder: SmallEncoder) -> None:
        super().__init__()
        width, table = encoder.width, encoder.embedding_table.detach()
        self.encoder, scores = encoder, nn.Linear(width, len(table))
        # A copy, since a tied table would move the rows of all the characters that the text lacks.
        scores.weight.data = nn.functional.normalize(table - table.mean(dim=0))
        self.head = nn.Sequential(nn.Linear(width, width), nn.GELU(), nn.LayerNorm(width), scores)


class MaskedCharacters(MaskedLanguageModel[CharacterPredictor]):
    backbone: SmallBackbone

    def __init__(self, config: Config, spaced: bool) -> None:
        if spaced:
            raise SpanloomError("the small encoder knows Chinese, and this text is not. Leave out --encoder.")
        self.name, self.backbone = config.encoder, SmallBackbone.open(config, "characters", spaced)
        self.network = CharacterPredictor(self.backbone.module())
        featurizer = Featurizer("characters", standard_folding(), pieces=self.backbone.pieces)
        windowing = Windowing(config.window or usual_window("characters"), 0)
        self.builder = ExampleBuilder(windowing, featurizer, Layout(()))

    def positions(self, examples: Examples) -> int:
        known = examples.ids[PIECES][:, 0] != UNKNOWN
        if known.mean() < MIN_KNOWN_SHARE:
            raise SpanloomError(
                f"{self.name} lacks {1 - known.mean():.0%} of the text's characters, and pretrain adds none. "
                "Check the text's encoding, or choose another --encoder."
            )
        return int(np.count_nonzero(known))

    def epochs(self, units: int) -> int:
        return min(math.ceil(CHARACTERS_TO_READ / units), MOST_EPOCHS)

    def prepare(self, task: Task[CharacterPredictor], hardware: Hardware, seed: int) -> None:
        """Train the head alone. This is short and always ends alike, so a resumed run repeats it."""
        self.network.to(hardware.device)
        steps = min(task.steps_per_epoch, HEAD_STEPS)
        alone = replace(
            task,
            config=task.config.model_copy(update={"epochs": 1, "frozen_layers": self.network.encoder.depth}),
            steps_per_epoch=steps,
            weight=task.weight * steps / task.steps_per_epoch,
            steps=lambda random, processes: islice(task.steps(random, processes), steps),
        )
        fit(alone, self.network, hardware, TrainingOptions(seed + 1))  # with other masks than the first epoch

    def losses(self, network: CharacterPredictor, batch: Batch) -> Tensor:
        device = network.encoder.embedding_table.device
        pieces, lengths = (torch.from_numpy(array).to(device) for array in (batch.ids[PIECES], batch.lengths))
        hidden = _selected(batch, device) & (pieces[:, :, 0] != UNKNOWN)
        logits = network.head(network.encoder(hide(pieces, hidden), lengths)[hidden])
        return nn.functional.cross_entropy(logits, pieces[:, :, 0][hidden].long(), reduction="none")

    def save(self, folder: Path) -> None:
        replace(self.backbone, weights=self.network.encoder.state_dict()).save(folder)


def _selected(batch: Batch, device: torch.device) -> Tensor:
    """(rows, units): characters, or whole words, drawn at random."""
    draws = torch.rand(batch.ids[PIECES].shape[:2])
    if WORD_STARTS in batch.ids:
        words = torch.from_numpy(batch.ids[WORD_STARTS]).cumsum(dim=1) - 1
        draws = draws.gather(1, words.clamp(min=0))
    real = torch.arange(draws.shape[1]) < torch.from_numpy(batch.lengths)[:, None]
    return (real & (draws < SELECTED)).to(device)
