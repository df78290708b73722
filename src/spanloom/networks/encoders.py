"""Encoders give each unit a contextual state. Padding never affects a real unit."""

import torch
from torch import Tensor, nn

_MAX_DIRECT_DROPOUT = 0.1  # on the path round a residual encoder


class BiLSTM(nn.Module):
    """Two one-way LSTMs, the second on rows reversed within their own lengths.

    `bidirectional=True` would read the padding first, and packing the rows is twice as slow on a CPU.
    """

    def __init__(self, input_width: int, hidden_width: int) -> None:
        super().__init__()
        self.width = 2 * hidden_width
        self.rightward = nn.LSTM(input_width, hidden_width)
        self.leftward = nn.LSTM(input_width, hidden_width)

    def forward(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        units, rows = inputs.shape[0], inputs.shape[1]  # inputs: (units, rows, width)
        position = torch.arange(units, device=inputs.device)[:, None]
        mirror = torch.where(position < lengths, lengths - 1 - position, position)  # (units, rows)
        index = (mirror * rows + torch.arange(rows, device=inputs.device)).flatten()

        def reverse(states: Tensor, width: int) -> Tensor:
            return states.reshape(-1, width).index_select(0, index).reshape(units, rows, width)

        rightward, _ = self.rightward(inputs)
        leftward, _ = self.leftward(reverse(inputs, self.leftward.input_size))
        return torch.cat([rightward, reverse(leftward, self.leftward.hidden_size)], dim=-1)


class SelfAttention(nn.Module):
    def __init__(self, input_width: int, width: int) -> None:
        super().__init__()
        self.width = width
        self.project = nn.Linear(input_width, 3 * width)

    def forward(self, states: Tensor, lengths: Tensor) -> Tensor:
        queries, keys, values = self.project(states).transpose(0, 1).split(self.width, dim=-1)
        logits = queries @ keys.transpose(1, 2) / self.width**0.5  # (rows, units, units)
        masked = padding_mask(states, lengths).permute(1, 2, 0)
        attended: Tensor = logits.masked_fill(masked, -torch.inf).softmax(dim=-1) @ values
        return attended.transpose(0, 1)


class SentenceCNN(nn.Module):
    """One vector for a row: convolutions over two and three units, max-pooled."""

    def __init__(self, input_width: int, width: int) -> None:
        super().__init__()
        self.pairs = nn.Linear(2 * input_width, width - width // 2)
        self.triples = nn.Linear(3 * input_width, width // 2)

    def forward(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        inputs = inputs.masked_fill(padding_mask(inputs, lengths), 0)
        blank = torch.zeros_like(inputs[:1])
        pairs = torch.cat([inputs, torch.cat([inputs[1:], blank])], dim=-1)
        triples = torch.cat([torch.cat([blank, inputs[:-1]]), pairs], dim=-1)
        return max_pool(torch.cat([self.pairs(pairs), self.triples(triples)], dim=-1), lengths).tanh()


class Encoder(nn.Module):
    """BiLSTM layers, with optional self-attention over their states and a CNN over their input.

    A `residual` one adds its result to its input, through a matrix that starts at zero.
    """

    def __init__(
        self,
        input_width: int,
        hidden_width: int,
        layers: int,
        attention: int,
        cnn: int,
        dropout: float,
        residual: bool = False,
    ) -> None:
        super().__init__()
        widths = [input_width, *[2 * hidden_width] * layers]
        self.width, self.dropout = widths[-1] + attention + cnn, dropout
        self.layers = nn.ModuleList(BiLSTM(width, hidden_width) for width in widths[:-1])
        self.attention = SelfAttention(widths[-1], attention) if attention else None
        self.cnn = SentenceCNN(input_width, cnn) if cnn else None
        self.project: nn.Linear | None = None
        if residual and (layers or attention or cnn):
            self.project, self.width = nn.Linear(self.width, input_width, bias=False), input_width
            nn.init.zeros_(self.project.weight)

    def forward(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        states = self._states(self._drop(inputs), lengths)  # (units, rows, width)
        if not self.project:
            return states
        added: Tensor = self.project(states)
        return dropout_at(inputs, min(self.dropout, _MAX_DIRECT_DROPOUT) * self.training) + added

    def _states(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        states = inputs
        for layer in self.layers:
            states = self._drop(layer(states, lengths))
        extras = []
        if self.attention:
            extras.append(self._drop(self.attention(states, lengths)))
        if self.cnn:
            extras.append(self._drop(self.cnn(inputs, lengths)).expand(states.shape[0], -1, -1))
        return torch.cat([states, *extras], dim=-1) if extras else states

    def _drop(self, states: Tensor) -> Tensor:
        return dropout_at(states, self.dropout * self.training)


def dropout_at(states: Tensor, rate: float) -> Tensor:
    return states * torch.rand_like(states).ge_(rate).div_(1 - rate) if rate else states


def padding_mask(states: Tensor, lengths: Tensor) -> Tensor:
    """(units, rows, 1): where `states` holds padding."""
    return (torch.arange(states.shape[0], device=states.device)[:, None] >= lengths)[:, :, None]


def max_pool(states: Tensor, lengths: Tensor) -> Tensor:
    """(rows, width): the maximum over each row's units."""
    return states.masked_fill(padding_mask(states, lengths), -torch.inf).max(dim=0).values
