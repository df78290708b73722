"""What a training run tells its caller as it goes."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Progress:
    """What `train`, `distill` and `pretrain` pass to their `progress` callback after every step.

    Attributes:
        step: How many steps are done.
        steps: How many are planned. Training may stop early.
        epochs: How many epochs are planned. A feature CRF has none, and reports 0.
        finished: The epoch's line of `Tagger.history`, if this step ended an epoch.
        seconds_left: An estimate that leaves out dev scoring. It is `None` for the first few steps.
        preset: The preset that is being trained, whether it was named or chosen for the data.
        encoder: Its pretrained encoder, if it has one.
        stage: Where a run trains several models, which this is: "pilot", or "round 1" and so on. It is `None`
            for the first model of all the data.

    Example:
        spanloom.train(docs, progress=lambda now: print(f"{now.step}/{now.steps}"))
    """

    step: int
    steps: int
    epochs: int
    finished: Mapping[str, Any] | None
    seconds_left: float | None = None
    preset: str | None = None
    encoder: str | None = None
    stage: str | None = None


def is_main_process() -> bool:
    """Of the several processes that a launcher starts, only the first reports and writes."""
    return int(os.environ.get("WORLD_SIZE", 1)) == 1 or not int(os.environ.get("RANK", 0))
