"""The options of a training run that are not settings of the model: its seed, output and hardware."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from spanloom.errors import SpanloomError, warn
from spanloom.files import PathLike
from spanloom.training.progress import Progress


@dataclass(frozen=True)
class TrainingOptions:
    seed: int = 0
    output: PathLike | None = None
    resume: bool = False
    device: str = "cpu"
    threads: int | None = None  # see `settings.thread_count`
    progress: Callable[[Progress], None] | None = None

    def __post_init__(self) -> None:
        threads = 1 if self.threads is None else self.threads
        if self.seed < 0 or threads < 1:
            raise SpanloomError(
                f"the seed must be 0 or more and threads 1 or more, not {self.seed} and {threads}."
            )
        if self.resume and self.output is None:
            raise SpanloomError("resume needs the `output` of the run that was stopped.")

    def beside_output(self, suffix: str) -> Path | None:
        """The output's path with a suffix, for a checkpoint or a cache."""
        return None if self.output is None else Path(f"{Path(self.output).resolve()}.{suffix}")

    def checkpoint(self, stage: str | None = None) -> Path | None:
        """Each model of a run has its own. See `Progress.stage`."""
        return self.beside_output(f"checkpoint-{stage.replace(' ', '-')}" if stage else "checkpoint")

    def existing_checkpoints(self) -> list[Path]:
        """Those of every stage, whichever run wrote them."""
        if not (first := self.checkpoint()):
            return []
        name = re.compile(rf"{re.escape(first.name)}(-pilot|-round-\d+)?")
        return [path for path in first.parent.glob("*.checkpoint*") if name.fullmatch(path.name)]

    def warn_if_no_checkpoint(self) -> None:
        if self.resume and not self.existing_checkpoints():
            warn(f"there is no checkpoint at {self.checkpoint()}, so training starts from the beginning.")
