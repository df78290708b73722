"""Training's progress on standard error: a bar where there is a terminal, and a line for each epoch."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import rich.progress
from rich.console import Console

from spanloom.training.progress import Progress


@contextmanager
def training_progress(epoch_lines: bool = True) -> Iterator[Callable[[Progress], None]]:
    console = Console(stderr=True, highlight=False, markup=False, soft_wrap=True)
    with rich.progress.Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("training", total=None)

        def show(progress: Progress) -> None:
            if progress.step == 1:
                bar.reset(task)
            bar.update(task, completed=progress.step, total=progress.steps)
            if epoch_lines and (line := progress.finished):
                name = "recall" if line["dev_f1"] is None else "F1"
                console.print(
                    f"epoch {line['epoch']:>{len(str(progress.epochs))}}/{progress.epochs}  "
                    f"loss {line['train_loss']:7.3f}  dev loss {line['dev_loss']:7.3f}  "
                    f"dev {name} {100 * line[f'dev_{name.lower()}']:5.1f}"
                    + "".join(
                        f"  {name} {100 * rate:5.1f}" for name, rate in line.get("dev_classes", {}).items()
                    )
                )

        yield show
