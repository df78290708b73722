"""The small encoder as a backbone: its file, its vocabulary and its defaults."""

import hashlib
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self, TypedDict, cast

import safetensors.numpy
import torch
from safetensors import SafetensorError
from torch import Tensor

from spanloom.errors import SpanloomError
from spanloom.model.config import SMALL_ENCODER, Config
from spanloom.model.folder import ModelFiles
from spanloom.model.manifest import BackboneEntry
from spanloom.networks.backbones.base import Backbone
from spanloom.networks.backbones.small.module import SmallEncoder
from spanloom.tagging.features.keys import Keys
from spanloom.tagging.features.pieces import BigramPieces
from spanloom.text.units import UnitKind

FILE, VOCABULARY = "encoder.safetensors", "pieces.safetensors"
BUNDLED = Path(__file__).parent

_KEYS = "known_characters", "known_bigrams"
_PREFIX = f"{SmallEncoder.prefix}."  # of its weights' names in a network


class Shape(TypedDict):
    width: int
    bigram_width: int
    blocks: str


@dataclass(frozen=True)
class SmallBackbone(Backbone):
    shape: Shape
    characters: Keys  # sorted, as the feature `unit` has them
    bigrams: Keys
    weights: Mapping[str, Tensor]
    name: str = SMALL_ENCODER  # or the folder that it came from
    dropout: float = 0.0

    defaults: ClassVar[Mapping[str, Any]] = {
        "unit_width": 24,
        "bigram_width": 16,
        "shape_width": 8,
        "dropout": 0.15,
        "learning_rate": 5e-3,
        "encoder_learning_rate": 1e-3,
        "schedule": "linear",
        "warmup": 0.1,
        "weight_decay": 0.01,
        "max_batch_size": 64,
        "dev_margin": 2.0,
        "precision": "float32",
    }
    unit_dropout: ClassVar[float] = 0.03

    @classmethod
    def open(cls, config: Config, units: UnitKind, spaced: bool) -> Self:
        bundled = config.encoder == SMALL_ENCODER
        folder = BUNDLED if bundled else Path(config.encoder).expanduser()
        try:
            backbone = cls.load(folder)
            with torch.random.fork_rng([]):
                backbone.module()  # which checks the weights against the shape
        except (OSError, SafetensorError, LookupError, TypeError, ValueError, RuntimeError) as error:
            remedy = "Install spanloom again" if bundled else "Copy it again"
            raise SpanloomError(
                f"{folder / FILE} is missing, damaged or no small encoder. {remedy}."
            ) from error
        return replace(backbone, name=config.encoder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        with safetensors.safe_open(folder / FILE, "numpy") as file:
            shape = json.loads(file.metadata()["shape"])
        arrays = safetensors.numpy.load_file(folder / FILE)
        characters, bigrams = map(arrays.pop, _KEYS)
        return cls(shape, characters, bigrams, {name: torch.from_numpy(a) for name, a in arrays.items()})

    def save(self, folder: Path) -> None:
        """Write the file that `load` reads. Floats are rounded to 16 bits."""
        halved = {name: w.half() if w.is_floating_point() else w for name, w in self.weights.items()}
        arrays = {name: weight.cpu().contiguous().numpy() for name, weight in halved.items()}
        arrays |= dict(zip(_KEYS, (self.characters, self.bigrams), strict=True))
        (folder / FILE).write_bytes(safetensors.numpy.save(arrays, {"shape": json.dumps(self.shape)}))

    @classmethod
    def stored(cls, model: ModelFiles) -> Self:
        entry = model.manifest.scorer.backbone
        assert entry
        keys = safetensors.numpy.load(model.files[entry.file])
        weights = {
            name.removeprefix(_PREFIX): torch.from_numpy(array)
            for name, array in model.weights().items()
            if name.startswith(_PREFIX)
        }
        return cls(cast(Shape, entry.config), keys["characters"], keys["bigrams"], weights, entry.name)

    def saved_in(self, model: ModelFiles) -> ModelFiles:
        entry = BackboneEntry(self.name, VOCABULARY, None, dict(self.shape))
        return model.with_scorer({VOCABULARY: self._vocabulary}, backbone=entry)

    @staticmethod
    def batch_size(examples: int) -> int:
        return max(round(math.sqrt(examples) / 2), 2)

    @staticmethod
    def epochs(steps_per_epoch: int, units: int, matched: bool) -> int:
        """Matched records get fewer, since any more would go to learning the wrong matches."""
        return max(3 if matched else 6, min(math.ceil(400 / steps_per_epoch), 40))

    @cached_property
    def pieces(self) -> BigramPieces:
        return BigramPieces(self._vocabulary)

    @property
    def fingerprint(self) -> str:
        digest = hashlib.sha256(self._vocabulary)
        for _, weight in sorted(self.weights.items()):
            digest.update(weight.cpu().contiguous().numpy().data)
        return digest.hexdigest()

    def configured(self, config: Config) -> tuple[Self, Config]:
        backbone = replace(self.truncated(config.encoder_layers), dropout=config.dropout)
        layers = len(backbone.shape["blocks"])
        return backbone, config.model_copy(update={"encoder": SMALL_ENCODER, "encoder_layers": layers})

    def truncated(self, layers: int | None) -> Self:
        blocks = self.shape["blocks"]
        if layers and layers > len(blocks):
            raise SpanloomError(f"cannot keep {layers} layers of an encoder that has {len(blocks)}.")
        return replace(self, shape=self.shape | {"blocks": blocks[:layers]})

    def module(self) -> SmallEncoder:
        encoder = SmallEncoder(len(self.characters), len(self.bigrams), **self.shape)
        encoder.load_state_dict({name: self.weights[name] for name in encoder.state_dict()})
        encoder.dropout, encoder.unit_dropout = self.dropout, self.unit_dropout if self.dropout else 0.0
        return encoder

    @cached_property
    def _vocabulary(self) -> bytes:
        return safetensors.numpy.save({"characters": self.characters, "bigrams": self.bigrams})
