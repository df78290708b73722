"""The interface of a backbone: its vocabulary, its module, its default settings and its cost."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self

from spanloom.model.config import Config
from spanloom.model.folder import ModelFiles
from spanloom.tagging.features.pieces import Pieces
from spanloom.text.units import UnitKind

if TYPE_CHECKING:  # an HMM or a feature CRF has the plain backbone, and trains without PyTorch
    from spanloom.networks.backbones.module import BackboneModule


class Backbone:
    """The base class is the empty backbone: it has no weights, so the network reads only its own embeddings.

    To add a pretrained one, subclass this and `module.BackboneModule` in a new folder, and list the subclass
    in `registry`.
    """

    defaults: ClassVar[Mapping[str, Any]] = {}  # settings that replace the config's defaults
    mention_swap: ClassVar[float] = 0.2
    uses_all_cores: ClassVar[bool] = False  # a light network gains little from threads
    units_per_pass: ClassVar[float] = math.inf  # the most units in one backward pass
    usual_capacity: ClassVar[float] = math.inf  # what `capacity` is expected to be, before opening

    @classmethod
    def open(cls, config: Config, units: UnitKind, spaced: bool) -> Self:
        """Open the backbone that the config names. `spaced` is true for a language such as English."""
        return cls()

    @classmethod
    def stored(cls, model: ModelFiles) -> Self:
        """The backbone inside a trained model. It needs no file of the pretrained original."""
        return cls()

    @staticmethod
    def batch_size(examples: int) -> int:
        """The default batch size for this many examples."""
        return max(round(math.sqrt(examples) / 3), 2)

    @staticmethod
    def epochs(steps_per_epoch: int, units: int, matched: bool) -> int:
        """The default epochs. However little data there is, a new network needs about a thousand updates."""
        return max(10 if units > 200_000 else 15, min(math.ceil(1000 / steps_per_epoch), 100))

    @property
    def pieces(self) -> Pieces | None:
        """Its vocabulary: how units become the ids that its module takes."""
        return None

    @property
    def capacity(self) -> int | None:
        """The most units that it can read at once."""
        return None

    @property
    def fingerprint(self) -> str | None:
        """A hash of its vocabulary and weights, so that `--resume` notices a change."""
        return None

    def configured(self, config: Config) -> tuple[Self, Config]:
        """The backbone as the config asks for it, and the config with the backbone's settings added."""
        return self, config

    def truncated(self, layers: int | None) -> Self:
        """The backbone with only its lowest `layers` layers, or with all for `None`."""
        return self

    def module(self) -> "BackboneModule | None":
        """A new PyTorch module with the pretrained weights."""
        return None

    def saved_in(self, model: ModelFiles) -> ModelFiles:
        """The model with the files and manifest entry that `stored` needs. The network saves the weights."""
        return model
