"""The whole network, and its use as a scorer."""

from collections.abc import Iterable, Mapping, Sequence
from typing import cast

import torch
from torch import Tensor, nn

from spanloom.chain import Scores
from spanloom.networks.embeddings import Embeddings
from spanloom.networks.encoders import Encoder, pooled
from spanloom.networks.heads import Head
from spanloom.networks.losses import as_array
from spanloom.networks.typer import MentionTyper
from spanloom.tagging.featurizer import Ids
from spanloom.text.units import Indices


class Network(nn.Module):
    def __init__(
        self,
        embeddings: Embeddings,
        encoder: Encoder,
        heads: Iterable[Head],
        classes: Iterable[int] = (),
        typer: MentionTyper | None = None,
    ) -> None:
        """`classes` gives the number of values of each whole-text class."""
        super().__init__()
        self.embeddings, self.encoder = embeddings, encoder
        self.heads = cast(Sequence[Head], nn.ModuleList(heads))
        self.classifiers = nn.ModuleList(nn.Linear(encoder.width, values) for values in classes)
        self.typer = typer

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def forward(self, ids: Mapping[str, Tensor], lengths: Tensor) -> list[Tensor]:
        """From ids (rows, units, ...) to what a `Scorer` gives."""
        inputs = self.embeddings({name: values.transpose(0, 1) for name, values in ids.items()})
        states = self.encoder(inputs, lengths)  # (units, rows, width)
        classes = (classify(pooled(states, lengths)).log_softmax(dim=-1) for classify in self.classifiers)
        contexts = [self.typer.read(inputs, lengths).transpose(0, 1)] if self.typer else []
        return [*(head(states).transpose(0, 1) for head in self.heads), *classes, *contexts]

    def run(self, ids: Ids, lengths: Indices) -> list[Tensor]:
        """`forward` on arrays, wherever the network lives."""
        tensors = {name: torch.from_numpy(values).to(self.device) for name, values in ids.items()}
        scores: list[Tensor] = self(tensors, torch.from_numpy(lengths).to(self.device))
        return scores

    def score(self, ids: Ids, lengths: Indices) -> Sequence[Scores]:
        """The network as a `Scorer`."""
        with torch.inference_mode():
            return [as_array(scores) for scores in self.run(ids, lengths)]
