"""The small encoder: embeddings of a character and its two bigrams, then residual blocks."""

from typing import Self

import torch
from torch import Tensor, nn

from spanloom.networks.backbones.module import BackboneModule
from spanloom.networks.encoders import BiLSTM, dropout_at, padding_mask
from spanloom.tagging.features.vocabulary import UNKNOWN

KERNEL = 7


class GatedConvolution(nn.Module):
    """A depthwise convolution over seven characters, then a gated feed-forward layer."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.mix = nn.Conv2d(width, width, (KERNEL, 1), padding=(KERNEL // 2, 0), groups=width)
        self.up, self.down = nn.Linear(width, 4 * width), nn.Linear(2 * width, width)

    def forward(self, states: Tensor, lengths: Tensor) -> Tensor:
        states = states.masked_fill(padding_mask(states, lengths), 0)
        # (units, rows, width) is an image with its channels last, which is convolved without a copy.
        mixed = self.mix(states[None].permute(0, 3, 1, 2)).permute(0, 2, 3, 1).squeeze(0)
        values, gates = self.up(states + mixed).split(self.down.in_features, dim=-1)
        output: Tensor = self.down(values * nn.functional.silu(gates))
        return output


class FrozenLookup(nn.Module):
    """A table in int8, with a scale for each row. It is too large to fine-tune, or to store in floats."""

    rows: Tensor
    scales: Tensor

    def __init__(self, size: int, width: int) -> None:
        super().__init__()
        self.register_buffer("rows", torch.zeros(size, width, dtype=torch.int8))
        self.register_buffer("scales", torch.zeros(size, 1))

    def forward(self, ids: Tensor) -> Tensor:
        return nn.functional.embedding(ids, self.rows).float() * nn.functional.embedding(ids, self.scales)


class SmallEncoder(BackboneModule):
    prefix = "small"
    # Past the usual window, and no further: a recurrence on these states can magnify rounding without limit.
    probe_lengths = (1, 2, 7, 8, 300)

    def __init__(self, characters: int, bigrams: int, width: int, bigram_width: int, blocks: str) -> None:
        """`blocks` has a letter for each: c is a gated convolution, and l a BiLSTM."""
        super().__init__()
        self.width, self.depth = width, len(blocks)
        self.dropout = self.unit_dropout = 0.0
        self.characters = nn.Embedding(characters + 1, width)
        self.bigrams: nn.Module = FrozenLookup(bigrams + 1, bigram_width)
        self.read_bigrams = nn.Linear(2 * bigram_width, width)
        self.read_embeddings: nn.Linear | None = None
        self.blocks = nn.ModuleList(
            BiLSTM(width, width // 2) if kind == "l" else GatedConvolution(width) for kind in blocks
        )
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(len(blocks) + 1))

    def reading(self, width: int) -> Self:
        """Add the network's own embeddings to its input. They count for nothing until they are trained.

        They hold what the encoder lacks: the task's own bigrams, its word lists, and characters it never saw.
        """
        if width:
            self.read_embeddings = nn.Linear(width, self.width, bias=False)
            nn.init.zeros_(self.read_embeddings.weight)
        return self

    def forward(self, pieces: Tensor, lengths: Tensor) -> Tensor:
        return self.encode(pieces, lengths, None).transpose(0, 1)

    def encode(self, pieces: Tensor, lengths: Tensor, embedded: Tensor | None) -> Tensor:
        if self.training and self.unit_dropout:
            pieces = hide(pieces, torch.rand(pieces.shape[:2], device=pieces.device) < self.unit_dropout)
        pieces, rate = pieces.transpose(0, 1), self.dropout * self.training
        states = self.characters(pieces[:, :, 0]) + self.read_bigrams(
            self.bigrams(pieces[:, :, 1:]).flatten(2)
        )
        if self.read_embeddings:
            states = states + self.read_embeddings(embedded)
        states = dropout_at(states, rate)
        for block, norm in zip(self.blocks, self.norms, strict=False):
            with torch.autocast(states.device.type, self.precision, self._in_half(block, states.device)):
                states = states + dropout_at(block(norm(states), lengths), rate)
        output: Tensor = self.norms[-1](states)
        return output

    def _in_half(self, block: nn.Module, device: torch.device) -> bool:
        """An LSTM is halved only by a CPU that has bfloat16. cuDNN would take float16, and underflow."""
        if isinstance(block, BiLSTM):
            native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
            return native and self.precision == torch.bfloat16
        return self.precision != torch.float32

    @property
    def embedding_table(self) -> Tensor:
        return self.characters.weight

    def layer_numbers(self) -> dict[nn.Parameter, int]:
        """`read_embeddings` is left out, since it is new and learns at the rate of the heads."""
        layers: list[list[nn.Module]] = [[self.characters, self.read_bigrams]]
        layers += [[block, norm] for block, norm in zip(self.blocks, self.norms, strict=False)]
        layers[-1].append(self.norms[-1])
        return {
            weight: number
            for number, parts in enumerate(layers)
            for part in parts
            for weight in part.parameters()
        }


def hide(pieces: Tensor, hidden: Tensor) -> Tensor:
    """`pieces` (rows, units, 3) with the `hidden` (rows, units) characters unknown, in every bigram too."""
    edged = nn.functional.pad(hidden, (1, 1))
    return pieces.masked_fill(
        torch.stack([hidden, hidden | edged[:, :-2], hidden | edged[:, 2:]], 2), UNKNOWN
    )
