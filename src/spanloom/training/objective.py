"""What training minimises on a batch."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from spanloom.chain import expectations
from spanloom.chain.logspace import Floats
from spanloom.networks.losses import Targets, imitation_loss
from spanloom.networks.network import Network
from spanloom.text.tagset import OUTSIDE
from spanloom.training.examples import UNLABELLED, Batch


@dataclass(frozen=True)
class Teacher:
    """The network as it was before training. It speaks for the old labels where the records are silent."""

    network: Network
    new_tags: NDArray[np.bool_]  # (tags,)

    def rows(self, batch: Batch) -> NDArray[np.bool_]:
        """The rows that leave old labels open, and no new one, of which it knows nothing."""
        left_open = np.any(
            batch.allowed[:, :, 1:] & batch.allowed[:, :, [OUTSIDE]], axis=1
        )  # (rows, tags - 1)
        return np.asarray(left_open.any(axis=1) & ~left_open[:, self.new_tags[1:]].any(axis=1))


@dataclass(frozen=True)
class Objective:
    label_weights: Floats | None = None
    focal: float = 0.0
    class_weight: float = 1.0
    teacher: Teacher | None = None

    def __call__(self, network: Network, batch: Batch) -> Tensor:
        head, (scores, *classes) = network.head, network.run(batch.ids, batch.lengths)
        emphasis = None if self.label_weights is None else np.append(self.label_weights, 1.0)[batch.labels]
        targets = Targets(batch.lengths, batch.allowed, batch.weights, emphasis, self.focal)
        guesses = [np.zeros(values.shape, np.float32) for values in classes]
        if self.teacher:
            taught, *class_scores = self.teacher.network.score(batch.ids, batch.lengths)
            guesses = list(map(np.exp, class_scores))
            led = replace(targets, weights=batch.weights * self.teacher.rows(batch))
            allowed = np.where(batch.allowed, taught, -np.inf)
            paths = expectations(self.teacher.network.head.chain(), allowed, batch.lengths, led.weights)
            loss = imitation_loss(scores, head.tagset, head.transitions(), led, paths)
            loss = loss + head.loss(scores, replace(targets, weights=batch.weights - led.weights))
        else:
            loss = head.loss(scores, targets)

        for values, given, guess in zip(classes, batch.classes.T[:, :, None], guesses, strict=True):
            wanted = np.where(given == UNLABELLED, guess, given == np.arange(values.shape[1]))
            weighted = torch.from_numpy(self.class_weight * batch.weights[:, None] * wanted).to(values)
            loss = loss - (weighted * values).sum()
        return loss
