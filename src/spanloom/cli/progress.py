"""Training's progress on standard error: a bar where there is a terminal, and a line for each epoch."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import rich.progress
from rich.console import Console

from spanloom.errors import count
from spanloom.training.progress import Progress, is_main_process

_STAGES = {"pilot": "First a pilot, to estimate how many entities the matches miss", None: "Now all the data"}


@contextmanager
def training_progress(epoch_lines: bool = True) -> Iterator[Callable[[Progress], None]]:
    console = Console(stderr=True, highlight=False, markup=False, soft_wrap=True)
    hidden = not (console.is_terminal and is_main_process())
    with rich.progress.Progress(console=console, transient=True, disable=hidden) as bar:
        task = bar.add_task("training", total=None)

        named, estimated, stage = False, False, None

        def show(progress: Progress) -> None:
            nonlocal named, estimated, stage
            if epoch_lines and progress.preset and not named:
                named = True
                encoder = f"the encoder {progress.encoder}" if progress.encoder else "no pretrained encoder"
                console.print(f"Training {progress.preset}, with {encoder}")
            if progress.stage != stage:
                stage, estimated = progress.stage, False
                if epoch_lines:
                    console.print(_STAGES.get(stage, f"Self-training, {stage}"))
            if progress.step == 1:
                bar.reset(task)
            bar.update(task, completed=progress.step, total=progress.steps)
            if epoch_lines and not estimated and progress.seconds_left is not None:
                estimated = True
                time = _duration(progress.seconds_left)
                console.print(
                    f"{count(progress.epochs, 'epoch')}, {progress.steps:,} steps: about {time} to go"
                )
            if epoch_lines and (line := progress.finished):
                console.print(
                    f"epoch {line['epoch']:>{len(str(progress.epochs))}}/{progress.epochs}  {_figures(line)}"
                )

        yield show


def _figures(line: Mapping[str, Any]) -> str:
    rates = {}
    if "dev_f1" in line:
        rates = {"dev recall": line["dev_recall"]} if line["dev_f1"] is None else {"dev F1": line["dev_f1"]}
    return f"loss {line['train_loss']:7.3f}  dev loss {line['dev_loss']:7.3f}" + "".join(
        f"  {name} {100 * rate:5.1f}" for name, rate in (*rates.items(), *line.get("dev_classes", {}).items())
    )


def _duration(seconds: float) -> str:
    unit, size = ("hour", 3600) if seconds >= 7200 else ("minute", 60) if seconds >= 120 else ("second", 1)
    return count(max(round(seconds / size), 1), unit)
