"""What training minimises on a batch."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from torch import Tensor

from spanloom.chain import Chain, Scores, expectations
from spanloom.chain.logspace import Floats
from spanloom.networks.heads import Head
from spanloom.networks.losses import Targets, distillation_loss
from spanloom.networks.network import Network
from spanloom.tagging.scorers.protocols import Output
from spanloom.text.overlaps import Layout, Scope
from spanloom.text.tagset import OUTSIDE
from spanloom.training.data.examples import UNLABELLED, Batch


@dataclass(frozen=True)
class PreviousModel:
    """The network before a warm start. It is the teacher for old labels that records do not annotate."""

    network: Network
    labels: Sequence[str]

    def loss(
        self, number: int, previous_scores: Scores, head: Head, scores: Tensor, targets: Targets
    ) -> Tensor:
        """Distillation loss on rows that leave only old labels unannotated; supervised loss elsewhere."""
        allowed, tagset = targets.allowed, head.tagset
        new = np.isin(
            tagset.label_of, [n for n, label in enumerate(tagset.labels) if label not in self.labels]
        )
        unannotated = np.any(allowed[:, :, 1:] & allowed[:, :, [OUTSIDE]], axis=1)  # (rows, tags - 1)
        rows = unannotated.any(axis=1) & ~unannotated[:, new[1:]].any(axis=1)
        distilled, chain = (
            replace(targets, weights=targets.weights * rows),
            self.network.heads[number].chain(),
        )
        teacher = expectations(
            chain, np.where(allowed, previous_scores, -np.inf), distilled.lengths, distilled.weights
        )
        loss = distillation_loss(scores, tagset, head.transitions(), distilled, teacher)
        return loss + head.loss(scores, replace(targets, weights=targets.weights - distilled.weights))


@dataclass(frozen=True)
class Objective:
    layout: Layout
    class_weight: float = 1.0
    label_weights: Mapping[str, float] = field(default_factory=dict)
    focal: float = 0.0
    previous: PreviousModel | None = None
    teacher_chains: Sequence[Chain] = ()  # the teacher's chain for each head, for soft labels

    def __call__(self, network: Network, batch: Batch) -> Tensor:
        losses_of = self._distillation_losses if batch.teacher_scores else self._supervised_losses
        first, *others = losses_of(network, batch, network(*network.tensors(batch.ids, batch.lengths)))
        return sum(others, first)

    def _distillation_losses(
        self, network: Network, batch: Batch, output: Output[Tensor]
    ) -> Iterator[Tensor]:
        for number, (head, chain) in enumerate(zip(network.heads, self.teacher_chains, strict=True)):
            targets = Targets(batch.lengths, batch.heads[number].allowed, batch.weights)
            teacher = expectations(chain, batch.teacher_scores[number], batch.lengths, batch.weights)
            yield distillation_loss(
                output.emissions[number], head.tagset, head.transitions(), targets, teacher
            )

    def _supervised_losses(self, network: Network, batch: Batch, output: Output[Tensor]) -> Iterator[Tensor]:
        """The loss of each head, of each whole-text class, and of any mention classifier."""
        previous = self.previous.network.score(batch.ids, batch.lengths) if self.previous else Output(())
        for number, (head, gold) in enumerate(zip(network.heads, batch.heads, strict=True)):
            scope, emissions = self.layout.scopes[number], output.emissions[number]
            unit_weights = self._label_weights(scope)[gold.labels] if self.label_weights else None
            targets = Targets(
                batch.lengths, gold.allowed, batch.weights, unit_weights, self.focal, gold.priors
            )
            if self.previous:
                yield self.previous.loss(number, previous.emissions[number], head, emissions, targets)
            else:
                yield head.loss(emissions, targets)
        for number, gold_class in enumerate(batch.classes.T[:, :, None]):
            log_probabilities = output.class_scores[number]
            one_hot = gold_class == np.arange(log_probabilities.shape[1])
            soft_label = np.exp(previous.class_scores[number]) if self.previous else 0.0
            target = np.where(gold_class == UNLABELLED, soft_label, one_hot)
            weighted = torch.from_numpy(self.class_weight * batch.weights[:, None] * target)
            yield -(weighted.to(log_probabilities) * log_probabilities).sum()
        classifier, mentions = network.mention_classifier, batch.mentions
        if classifier and output.states is not None and mentions and len(rows := mentions.places[:, 0]):
            labels = (label for types in self.layout.domains.values() for label in types)
            types = mentions.types * [self.label_weights.get(label, 1.0) for label in labels]
            arrays = mentions.places, batch.lengths, types, mentions.covered[rows], batch.weights[rows]
            yield classifier.loss(output.states, *(torch.from_numpy(a).to(network.device) for a in arrays))

    def _label_weights(self, scope: Scope) -> Floats:
        """Each label's weight, and last that of O. A detector takes its types' lowest weight."""
        weights = [self.label_weights.get(label, 1.0) for label in scope.labels]
        return np.array([min(weights), 1.0] if scope.domain else [*weights, 1.0])
