"""From each unit's feature ids to one vector."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn


class Lookup(nn.Embedding):
    def reset_parameters(self) -> None:
        # Small, so that a rarely seen entry says little rather than something random.
        nn.init.normal_(self.weight, std=0.1)


class SpellingCNN(nn.Module):
    """A word's vector from its letters: the strongest response of each filter along the word."""

    def __init__(self, vocabulary: int, width: int, letter_width: int = 24) -> None:
        super().__init__()
        self.letters = Lookup(vocabulary, letter_width)
        self.filters = nn.Linear(3 * letter_width, width)

    def forward(self, ids: Tensor) -> Tensor:
        letters = self.letters(ids)  # (rows, units, letters, letter width)
        trigrams = torch.cat([letters[:, :, :-2], letters[:, :, 1:-1], letters[:, :, 2:]], dim=-1)
        responses: Tensor = self.filters(trigrams)  # (rows, units, letters - 2, width)
        return responses.max(dim=2).values


class Embeddings(nn.Module):
    def __init__(self, vocabularies: Mapping[str, int], widths: Mapping[str, int]) -> None:
        super().__init__()
        self.width = sum(widths.values())
        self.features = nn.ModuleDict(
            {
                name: (SpellingCNN if name == "spelling" else Lookup)(vocabularies[name], width)
                for name, width in widths.items()
            }
        )

    def forward(self, ids: Mapping[str, Tensor]) -> Tensor:
        return torch.cat([embed(ids[name]) for name, embed in self.features.items()], dim=-1)
