"""The ready-made tagger, which comes in the package. zh/CARD.md says what it was made from.

Its folder has its weights in 16 bits, and leaves out what it shares with the small encoder.
"""

import os
from functools import cache
from importlib.resources import files
from pathlib import Path

import numpy as np
import safetensors.numpy

from spanloom.errors import SpanloomError
from spanloom.files import PathLike
from spanloom.formats.resources.rules_file import read_rules
from spanloom.model.folder import MANIFEST, ModelFiles
from spanloom.rules.matching import Rules
from spanloom.tagging.packing import WEIGHTS, with_rules
from spanloom.text.folding import Folding

READY = "zh"
FOLDER = Path(__file__).with_name(READY)

_ENCODER = Path(str(files("spanloom")), "networks", "backbones", "small", "encoder.safetensors")
# The name of each shared array in the model's weights or vocabulary, and in the encoder's file.
_SHARED_WEIGHTS = {"small.bigrams.rows": "bigrams.rows", "small.bigrams.scales": "bigrams.scales"}
_SHARED_KEYS = {"characters": "known_characters", "bigrams": "known_bigrams"}


def names_ready_tagger(path: PathLike) -> bool:
    """A user's own model of that name comes first, even a damaged one."""
    return os.fspath(path).lower() == READY and not any(
        Path(path, name).exists() for name in (MANIFEST, WEIGHTS)
    )


def ready_model() -> ModelFiles:
    """The whole model, as `Tagger.save` would write it."""
    try:
        model, encoder = ModelFiles.read(FOLDER), safetensors.numpy.load_file(_ENCODER)
    except (SpanloomError, OSError, safetensors.SafetensorError) as error:
        raise SpanloomError(f"the tagger {READY} is missing or damaged. Install spanloom again.") from error
    weights = model.weights() | {name: encoder[stored] for name, stored in _SHARED_WEIGHTS.items()}
    widened = {name: a.astype(np.float32) if a.dtype == np.float16 else a for name, a in weights.items()}
    keys = {name: encoder[stored] for name, stored in _SHARED_KEYS.items()}
    backbone = model.manifest.scorer.backbone
    assert backbone
    model = model.updated(
        {WEIGHTS: safetensors.numpy.save(widened), backbone.file: safetensors.numpy.save(keys)}
    )
    return with_rules(model, ready_patterns(), forced=False)


def ready_patterns() -> Rules:
    return read_rules(FOLDER.with_name("zh.toml"))


@cache
def ready_folding() -> Folding:
    """The standard folding, without the library that makes it."""
    return ModelFiles.read(FOLDER).manifest.folding or Folding()


def packed(model: ModelFiles) -> ModelFiles:
    """A model on the bundled encoder, as `ready_model` reads it."""
    own = {name: array for name, array in model.weights().items() if name not in _SHARED_WEIGHTS}
    halved = {name: array.astype(np.float16) for name, array in own.items()}
    backbone = model.manifest.scorer.backbone
    assert backbone
    kept = {name: content for name, content in model.files.items() if name != backbone.file}
    return ModelFiles(model.manifest.updated(checksums={}), {}).updated(
        kept | {WEIGHTS: safetensors.numpy.save(halved)}
    )
