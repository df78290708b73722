"""A chain head: tag scores for each unit, and the learned scores of moves between tags."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from spanloom.chain import Chain, allowed_loss
from spanloom.tagging.decoder import legal_chain
from spanloom.text.tagset import OUTSIDE, TagSet
from spanloom.text.units import Indices


class ChainHead(nn.Module):
    def __init__(self, input_width: int, tagset: TagSet) -> None:
        super().__init__()
        self.tagset = tagset
        self.scores = nn.Linear(input_width, len(tagset))
        self.moves = nn.Parameter(torch.zeros(len(tagset), len(tagset)))
        self.start = nn.Parameter(torch.zeros(len(tagset)))
        self.end = nn.Parameter(torch.zeros(len(tagset)))
        with torch.no_grad():
            self.moves[OUTSIDE, OUTSIDE] = 1.0  # most text is no entity

    def forward(self, states: Tensor) -> Tensor:
        scores: Tensor = self.scores(states)
        return scores

    def chain(self) -> Chain:
        return legal_chain(self.tagset, *map(as_array, (self.moves, self.start, self.end)))

    def loss(
        self, scores: Tensor, lengths: Indices, allowed: NDArray[np.bool_], weights: NDArray[np.float64]
    ) -> Tensor:
        """The rows' weighted sum of the allowed-tags loss. The chain runs on the CPU whatever the device."""
        result = allowed_loss(self.chain(), as_array(scores), lengths, allowed, weights)
        gradients = result.units, result.moves, result.start, result.end
        loss: Tensor = _KnownGradients.apply(  # type: ignore[no-untyped-call]
            float(result.value @ weights), gradients, scores, self.moves, self.start, self.end
        )
        return loss


class _KnownGradients(torch.autograd.Function):
    """Joins a value and its gradients, both computed elsewhere, to the graph."""

    @staticmethod
    def forward(context: Any, value: float, gradients: tuple[NDArray[Any], ...], *inputs: Tensor) -> Tensor:
        context.gradients = [torch.from_numpy(g).to(x) for g, x in zip(gradients, inputs, strict=True)]
        return inputs[-1].new_tensor(value)

    @staticmethod
    def backward(context: Any, outer: Tensor) -> tuple[Tensor | None, ...]:
        return None, None, *(outer * gradient for gradient in context.gradients)


def as_array(tensor: Tensor) -> NDArray[Any]:
    return tensor.detach().to("cpu", torch.promote_types(tensor.dtype, torch.float32)).numpy()
