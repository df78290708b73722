"""The whole network, and its use as a scorer."""

from collections.abc import Iterable, Mapping, Sequence
from typing import cast

import torch
from torch import Tensor, nn

from spanloom.chain import Scores
from spanloom.networks.backbones.module import BackboneModule
from spanloom.networks.embeddings import Embeddings
from spanloom.networks.encoders import Encoder, max_pool
from spanloom.networks.heads import Head
from spanloom.networks.losses import as_array
from spanloom.networks.mention_classifier import MentionNetwork
from spanloom.tagging.features.featurizer import Ids
from spanloom.tagging.features.pieces import PIECES
from spanloom.tagging.scorers.protocols import Output, Scorers
from spanloom.text.units import Indices


class Network(nn.Module):
    """Embeddings and any pretrained backbone, then an encoder, then heads."""

    def __init__(
        self,
        embeddings: Embeddings,
        encoder: Encoder,
        heads: Iterable[Head],
        classes: Iterable[int] = (),
        mention_classifier: MentionNetwork | None = None,
        backbone: BackboneModule | None = None,
    ) -> None:
        """`classes` gives the number of values of each whole-text class."""
        super().__init__()
        self.embeddings, self.encoder = embeddings, encoder
        self.heads = cast(Sequence[Head], nn.ModuleList(heads))
        self.classifiers = nn.ModuleList(nn.Linear(encoder.width, values) for values in classes)
        for part in mention_classifier, backbone:
            if part:
                self.add_module(part.prefix, part)

    @property
    def backbone(self) -> BackboneModule | None:
        return next((part for part in self.children() if isinstance(part, BackboneModule)), None)

    @property
    def mention_classifier(self) -> MentionNetwork | None:
        return next((part for part in self.children() if isinstance(part, MentionNetwork)), None)

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def forward(self, ids: Mapping[str, Tensor], lengths: Tensor) -> Output[Tensor]:
        """Score each feature's `ids` (rows, units, ...), for rows of `lengths` (rows,)."""
        by_unit = {name: values.transpose(0, 1) for name, values in ids.items()}
        embedded = self.embeddings(by_unit) if self.embeddings.width else None
        inputs = backbone.encode(ids[PIECES], lengths, embedded) if (backbone := self.backbone) else embedded
        assert inputs is not None
        states, second_stage = self.encoder(inputs, lengths), self.mention_classifier  # (units, rows, width)
        contexts = second_stage.encode(inputs, lengths).transpose(0, 1) if second_stage else None
        emissions = [head(states).transpose(0, 1) for head in self.heads]
        classes = [classify(max_pool(states, lengths)).log_softmax(dim=-1) for classify in self.classifiers]
        return Output(emissions, classes, contexts)

    def tensors(self, ids: Ids, lengths: Indices) -> tuple[dict[str, Tensor], Tensor]:
        """Arrays as the arguments of `forward`, on the network's device."""
        tensors = {name: torch.from_numpy(values).to(self.device) for name, values in ids.items()}
        return tensors, torch.from_numpy(lengths).to(self.device)

    def score(self, ids: Ids, lengths: Indices) -> Output[Scores]:
        """The network as a `Scorer`."""
        with torch.inference_mode():
            emissions, classes, states = self(*self.tensors(ids, lengths))
        states = None if states is None else as_array(states)
        return Output(list(map(as_array, emissions)), list(map(as_array, classes)), states)

    def scorers(self) -> Scorers:
        mentions = self.mention_classifier.score if self.mention_classifier else None
        return Scorers(self.score, mentions, on_gpu=self.device.type != "cpu")
