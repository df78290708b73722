"""Encoders put each unit in its context. Padding never reaches a real unit."""

import torch
from torch import Tensor, nn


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
        place = torch.arange(units, device=inputs.device)[:, None]
        mirror = torch.where(place < lengths, lengths - 1 - place, place)  # (units, rows)
        index = (mirror * rows + torch.arange(rows, device=inputs.device)).flatten()

        def reverse(states: Tensor, width: int) -> Tensor:
            return states.reshape(-1, width).index_select(0, index).reshape(units, rows, width)

        rightward, _ = self.rightward(inputs)
        leftward, _ = self.leftward(reverse(inputs, self.leftward.input_size))
        return torch.cat([rightward, reverse(leftward, self.leftward.hidden_size)], dim=-1)
