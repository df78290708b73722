"""The one typed config. A preset is a TOML file of its settings."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from spanloom.errors import SpanloomError, unknown
from spanloom.files import PathLike
from spanloom.text.tagset import InnerScheme
from spanloom.text.units import UnitKind

PRESETS = Path(__file__).with_name("presets")


class Config(BaseModel):
    """A setting left at `None` is worked out from the training data. docs/settings.md explains each."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    # Text
    units: UnitKind | None = None
    scheme: InnerScheme = "bioes"
    window: int | None = Field(None, ge=16, le=16_384)

    # Network
    unit_width: int = Field(64, ge=1, le=4096)
    bigram_width: int | None = Field(None, ge=0, le=4096)
    spelling_width: int | None = Field(None, ge=0, le=4096)
    shape_width: int = Field(8, ge=0, le=4096)
    hidden_width: int = Field(64, ge=1, le=4096)
    layers: int = Field(1, ge=1, le=16)
    max_vocabulary: int = Field(50_000, ge=1)
    min_bigram_count: int = Field(2, ge=1)

    # Against overfitting
    dropout: float = Field(0.4, ge=0, lt=1)
    unit_dropout: float = Field(0.08, ge=0, lt=1)
    bigram_dropout: float = Field(0.3, ge=0, lt=1)
    mention_swap: float = Field(0.2, ge=0, le=1)
    averaging: float = Field(0.2, ge=0, le=1)

    # Optimisation
    optimizer: Literal["adamw", "sgd"] = "adamw"
    learning_rate: float = Field(0.01, gt=0)
    schedule: Literal["linear", "cosine", "constant"] = "constant"
    warmup: float = Field(0.05, ge=0, le=1)
    weight_decay: float = Field(0.03, ge=0)
    clip: float = Field(5.0, gt=0)
    batch_size: int | None = Field(None, ge=1)
    epochs: int | None = Field(None, ge=1)
    patience: int | None = Field(None, ge=1)
    dev_share: float = Field(0.1, ge=0, le=0.5)
    checkpoint_steps: int = Field(500, ge=1)

    @field_validator("units", "scheme", "optimizer", "schedule", mode="before")
    @classmethod
    def _any_case(cls, value: object) -> object:
        return value.lower() if isinstance(value, str) else value

    def but(self, **defaults: object) -> "Config":
        """A copy in which these values fill the settings that are still open."""
        return self.model_copy(update={k: v for k, v in defaults.items() if getattr(self, k) is None})


def load_config(preset: PathLike, settings: Mapping[str, Any] | None = None) -> Config:
    """The defaults, overlaid with a preset (a name or a TOML file), overlaid with `settings`."""
    path = Path(preset)
    if path.suffix.lower() != ".toml":
        presets = {path.stem: path for path in sorted(PRESETS.glob("*.toml"))}
        if str(preset).lower() not in presets:
            raise unknown("preset", str(preset), presets)
        path = presets[str(preset).lower()]
    try:
        values = tomllib.loads(path.read_text("utf-8-sig"))
        _validate(values)
    except ValueError as error:
        raise SpanloomError(f"{path}: {error}") from None
    return _validate(values | dict(settings or {}))


def _validate(values: Mapping[str, Any]) -> Config:
    try:
        return Config.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        name = str(first["loc"][0])
        if first["type"] == "extra_forbidden":
            raise unknown("setting", name, Config.model_fields) from None
        raise SpanloomError(f"setting {name} cannot be {first['input']!r}. {first['msg']}.") from None
