"""What a training run tells its caller as it goes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Progress:
    """Passed to `train`'s `progress` callback after every step."""

    step: int
    steps: int  # unless training stops early
    epochs: int
    finished: Mapping[str, Any] | None  # the line of history, if this step ended an epoch
