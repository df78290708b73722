"""The whole network, and its use as a scorer."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn

from spanloom.chain import Scores
from spanloom.networks.embeddings import Embeddings
from spanloom.networks.encoders import BiLSTM
from spanloom.networks.heads import ChainHead, as_array
from spanloom.tagging.features import Ids
from spanloom.text.tagset import TagSet
from spanloom.text.units import Indices


class Network(nn.Module):
    def __init__(
        self, embeddings: Embeddings, hidden_width: int, layers: int, dropout: float, tagset: TagSet
    ) -> None:
        super().__init__()
        self.embeddings = embeddings
        widths = [embeddings.width, *[2 * hidden_width] * layers]
        self.encoder = nn.ModuleList(BiLSTM(width, hidden_width) for width in widths[:-1])
        self.heads = nn.ModuleList([ChainHead(widths[-1], tagset)])
        self.dropout = dropout

    @property
    def head(self) -> ChainHead:
        head = self.heads[0]
        assert isinstance(head, ChainHead)
        return head

    def forward(self, ids: Mapping[str, Tensor], lengths: Tensor) -> list[Tensor]:
        """From ids (rows, units, ...) to each head's scores (rows, units, tags)."""
        states = self.embeddings({name: values.transpose(0, 1) for name, values in ids.items()})
        for layer in self.encoder:
            states = layer(self._drop(states), lengths)  # (units, rows, width)
        states = self._drop(states)
        return [head(states).transpose(0, 1) for head in self.heads]

    def run(self, ids: Ids, lengths: Indices) -> list[Tensor]:
        """`forward` on arrays, wherever the network lives."""
        device = self.head.moves.device
        tensors = {name: torch.from_numpy(values).to(device) for name, values in ids.items()}
        scores: list[Tensor] = self(tensors, torch.from_numpy(lengths).to(device))
        return scores

    def score(self, ids: Ids, lengths: Indices) -> Sequence[Scores]:
        """The network as a `Scorer`."""
        with torch.inference_mode():
            return [as_array(scores) for scores in self.run(ids, lengths)]

    def _drop(self, states: Tensor) -> Tensor:
        if not self.training or not self.dropout:
            return states
        return states * torch.rand_like(states).ge_(self.dropout).div_(1 - self.dropout)
