"""The typed config. A preset is a TOML file of its settings. `training.settings` fills in the rest."""

import os
import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, ValidationError, field_validator

from spanloom.errors import SpanloomError, unknown
from spanloom.text.tagset import InnerScheme
from spanloom.text.units import UnitKind

_REMEDIES = {
    "label_weights": "Give equal, frequency, or weights above 0 such as PER:5,LOC:2",
    "coverage": "Give a share above 0 and below 1, or one for each label such as PER:0.2,LOC:0.9",
    "groups": 'Give auto, one, domains, or groups of labels such as "A,B;C"',
}

NO_ENCODER, SMALL_ENCODER = "none", "small"
ENCODER_SETTINGS = "encoder_layers", "frozen_layers", "encoder_learning_rate", "layer_decay", "precision"
_OF_SELF_TRAINING = "rounds", "adapt_weight", "min_score", "min_count"  # they act only on later models' data

Model = Literal["rules", "hmm", "crf", "network"]
Share = Annotated[float, Field(gt=0, lt=1)]


class Config(BaseModel):
    """A setting left at `None` is worked out from the training data. See docs/reference/settings.md."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    model: Model = "network"
    dev_share: float = Field(0.1, ge=0, le=0.5)

    # Text
    units: UnitKind | None = None
    scheme: InnerScheme = "bioes"
    window: int | None = Field(None, ge=16, le=16_384)

    # Learned word list, HMM and feature CRF
    min_precision: float = Field(0.3, ge=0, le=1)
    smoothing: float = Field(1.0, gt=0)
    context: int = Field(2, ge=0, le=8)
    ngram_size: int = Field(3, ge=1, le=8)
    affix_length: int | None = Field(None, ge=0, le=8)
    shapes: bool = True
    columns: bool = False
    l1: float = Field(0.1, ge=0)
    l2: float = Field(0.05, ge=0)
    iterations: int = Field(100, ge=1, le=100_000)

    # Network
    unit_width: int | None = Field(None, ge=1, le=4096)
    bigram_width: int | None = Field(None, ge=0, le=4096)
    spelling: Literal["cnn", "bilstm"] = "cnn"
    spelling_width: int | None = Field(None, ge=0, le=4096, multiple_of=2)
    letter_width: int | None = Field(None, ge=1, le=4096)
    shape_width: int = Field(8, ge=0, le=4096)
    dictionary_width: int = Field(32, ge=1, le=4096)
    hidden_width: int = Field(64, ge=1, le=4096)
    layers: int = Field(1, ge=0, le=16)
    attention_width: int = Field(0, ge=0, le=4096)
    cnn_width: int = Field(0, ge=0, le=4096, multiple_of=2)
    residual: bool = False
    head: Literal["crf", "softmax", "boundary-type"] = "crf"
    class_weight: float = Field(1.0, ge=0)
    max_vocabulary: int = Field(50_000, ge=1)
    min_bigram_count: int = Field(2, ge=1)

    # A pretrained encoder
    encoder: str = Field(NO_ENCODER, min_length=1)
    encoder_layers: int | None = Field(None, ge=1)
    frozen_layers: int = Field(0, ge=0)
    encoder_learning_rate: float = Field(5e-5, gt=0, le=1e30)
    layer_decay: float = Field(1.0, gt=0, le=1)
    precision: Literal["auto", "float32", "bfloat16", "float16"] = "auto"

    # Another domain, and a teacher
    adapt_weight: float = Field(1.0, gt=0, le=100)
    temperature: float = Field(1.0, gt=0, le=100)

    # Several heads, and two stages
    groups: Literal["auto", "one", "domains"] | dict[str, list[str]] = "auto"
    typer_width: int = Field(0, ge=0, le=4096)
    domain_threshold: float = Field(0.5, ge=0, le=1)

    # Records labelled by matching
    coverage: Share | dict[str, Share] | None = None
    corrected_weight: int = Field(5, ge=1, le=1000)
    rounds: int = Field(0, ge=0, le=100)
    min_score: float = Field(0.8, ge=0, le=1)
    min_count: int = Field(1, ge=1)

    # Against imbalance
    label_weights: Literal["equal", "frequency"] | dict[str, PositiveFloat] = "equal"
    focal: float = Field(0.0, ge=0, le=10)
    oversample: float = Field(0.0, ge=0, le=1)

    # Against overfitting
    dropout: float = Field(0.4, ge=0, lt=1)
    unit_dropout: float = Field(0.08, ge=0, lt=1)
    bigram_dropout: float = Field(0.3, ge=0, lt=1)
    mention_swap: float | None = Field(None, ge=0, le=1)
    averaging: float = Field(0.2, ge=0, le=1)
    adversarial: float = Field(0.0, ge=0, le=100)

    # Optimisation
    optimizer: Literal["adamw", "sgd"] = "adamw"
    learning_rate: float | None = Field(None, gt=0, le=1e30)
    schedule: Literal["linear", "cosine", "constant"] = "constant"
    warmup: float = Field(0.05, ge=0, le=1)
    weight_decay: float | None = Field(None, ge=0, le=10)
    clip: float = Field(5.0, gt=0)
    batch_size: int | None = Field(None, ge=1)
    max_batch_size: int = Field(128, ge=1)
    accumulation: int = Field(1, ge=1)
    epochs: int | None = Field(None, ge=1)
    patience: int | None = Field(None, ge=1)
    dev_margin: float = Field(0.0, ge=0, le=10)
    checkpoint_steps: int = Field(500, ge=1)

    @field_validator("encoder", mode="before")
    @classmethod
    def _parse_encoder(cls, value: object) -> object:
        """A hub's name or a folder keeps its case. A path is a folder, even one that is called small."""
        name = os.fspath(value) if isinstance(value, os.PathLike) else value
        if not isinstance(name, str) or name.lower() not in (NO_ENCODER, SMALL_ENCODER, "auto"):
            return name
        return name.lower() if isinstance(value, str) else f"./{name}"

    @field_validator(
        "model", "units", "scheme", "spelling", "head", "optimizer", "schedule", "precision", mode="before"
    )
    @classmethod
    def _any_case(cls, value: object) -> object:
        return value.lower() if isinstance(value, str) else value

    @field_validator("label_weights", "coverage", mode="before")
    @classmethod
    def _parse_by_label(cls, value: object) -> object:
        """On a command line, a number for each label is given as LABEL:5,OTHER:2."""
        if not isinstance(value, str):
            return value
        pairs = [re.fullmatch(r"\s*(.+?)\s*[:：=]([^:：=]+)", item) for item in re.split("[,，]", value)]
        return {pair[1]: pair[2] for pair in pairs if pair} if all(pairs) else value.lower()

    @field_validator("groups", mode="before")
    @classmethod
    def _parse_groups(cls, value: object) -> object:
        """On a command line, groups are given as A,B;C or as NAME:A,B;OTHER:C. In TOML a list will do."""
        if isinstance(value, str) and value.lower() in ("auto", "one", "domains"):
            return value.lower()
        if isinstance(value, str):
            parts = [
                re.split("[:：]", group, maxsplit=1) for group in re.split("[;；]", value) if group.strip()
            ]
            labels = [[label.strip() for label in re.split("[,，、]", part[-1])] for part in parts]
            names = [part[0].strip() if len(part) > 1 else str(n) for n, part in enumerate(parts, 1)]
            return dict(zip(names, labels, strict=True))
        return {str(n): group for n, group in enumerate(value, 1)} if isinstance(value, list) else value

    def resolved(self) -> dict[str, Any]:
        """The settings that apply to this kind of model, as the manifest stores them."""
        unused = () if self.coverage else ("coverage",)  # which only matched records have
        return {name: value for name, value in self if self.takes(name) and name not in unused}

    def identity(self) -> dict[str, Any]:
        """The settings that must be unchanged for a run to be resumed."""
        skipped = {"checkpoint_steps", *_OF_SELF_TRAINING, *(() if self.coverage else ["coverage"])}
        values = dict(self)
        if isinstance(self.coverage, dict) and len(shares := set(self.coverage.values())) == 1:
            values["coverage"] = shares.pop()  # as it is given, and as older checkpoints have it
        return {f"setting {name}": value for name, value in values.items() if name not in skipped}

    def takes(self, name: str) -> bool:
        return takes(self.model, name) and (self.encoder != NO_ENCODER or name not in ENCODER_SETTINGS)

    def check_encoder_settings(self) -> None:
        for name in ENCODER_SETTINGS:
            if name in self.model_fields_set and not self.takes(name):
                raise SpanloomError(
                    f"the setting {name} needs a pretrained encoder. Leave it out, or give --encoder."
                )
        if self.adversarial and self.frozen_layers:
            raise SpanloomError("frozen_layers freezes the embeddings that adversarial moves. Leave out one.")

    def with_defaults(self, **defaults: object) -> "Config":
        """A copy in which these values fill the settings that are still `None`."""
        return self.model_copy(update={k: v for k, v in defaults.items() if getattr(self, k) is None})


_CHAINS = "hmm", "crf", "network"
# The kinds of model that take each setting or input of `train`. Only a network takes the others.
_TAKEN_BY = {
    **dict.fromkeys(("model", "dev_share"), ("rules", *_CHAINS)),
    **dict.fromkeys(("units", "scheme", "window", "segmenter"), _CHAINS),
    **dict.fromkeys(("rules", "min_precision"), ("rules",)),
    "smoothing": ("hmm",),
    **dict.fromkeys(("context", "ngram_size", "affix_length", "shapes", "columns"), ("crf",)),
    **dict.fromkeys(("l1", "l2", "iterations"), ("crf",)),
    "dictionary": ("rules", "crf", "network"),
    "covers": ("rules", "network"),
    "candidates": ("rules", "network"),
    "weight": ("rules", "hmm", "network"),
}


def takes(model: str, name: str) -> bool:
    return model in _TAKEN_BY.get(name, ["network"])


def require(model: str, name: str, shown: str, remedy: str = "Leave it out") -> None:
    """Raise unless this kind of `model` takes the setting or input `name`. The message calls it `shown`."""
    if not takes(model, name):
        others = " or ".join(_TAKEN_BY.get(name, ["network"])).replace(
            "network", "a network such as bilstm-crf"
        )
        raise SpanloomError(f"the {model} model cannot use {shown}. {remedy}, or train {others}.")


def validated(values: Mapping[str, Any]) -> Config:
    try:
        config = Config.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        name = str(first["loc"][0])
        if first["type"] == "extra_forbidden":
            raise unknown("setting", name, Config.model_fields) from None
        cause = _REMEDIES.get(name, first["msg"])
        raise SpanloomError(f"setting {name} cannot be {values[name]!r}. {cause}.") from None
    for name in values:
        require(config.model, name, f"the setting {name}")
    return config
