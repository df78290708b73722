"""Tagging many files into a folder, one output for each, so that a restart skips those that are done."""

import multiprocessing
import os
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spanloom.cluster.tasks import make_tasks
from spanloom.cluster.work import Outcome, Task, Work
from spanloom.errors import SpanloomError, count, warn
from spanloom.files import PathLike
from spanloom.formats.paths import Paths
from spanloom.tagging.tagger import Tagger, usable_cores
from spanloom.training.opening import loaded

_MOST_PROCESSES = 61 if sys.platform == "win32" else 1024


@dataclass(frozen=True)
class TaggedFiles:
    """What `tag_files` returns."""

    outputs: Sequence[Path]  # one for each input, in order
    skipped: int  # of them, as finished before
    records: int  # in the others


def tag_files(
    model: PathLike | Tagger,
    inputs: Paths,
    output: PathLike,
    *,
    to: str | None = None,
    ray: str | None = None,
    processes: int | None = None,
    tagging: Mapping[str, Any] | None = None,
    writing: Mapping[str, Any] | None = None,
    normalize: Mapping[str, str] | None = None,
    progress: Callable[[str], None] | None = None,
    **options: Any,
) -> TaggedFiles:
    """Tag each file into the folder `output`, on every core, or on the Ray at the address `ray` or "local".

    `tagging` has the options of `Tagger.tag_many`, and `writing` those of `write`. New processes import the
    caller's script again, so it must keep its work under `if __name__ == "__main__":`.
    """
    if processes is not None and processes < 1:
        raise SpanloomError(f"threads must be at least 1, not {processes}.")
    if ray and processes:
        raise SpanloomError("Ray has a worker for each of its CPUs. Leave out --threads.")
    reads = {"label_columns": ()} | options if not (tagging or {}).get("given_spans") else options
    work = Work(loaded(model), reads, dict(tagging or {}), dict(normalize or {}), dict(writing or {}))
    work.tagger.tag_many([], **work.tagging)  # so that a wrong option stops the job before it starts
    tasks = make_tasks(inputs, Path(output), to)
    todo = sorted(
        (task for task in tasks if not work.finished(task)), key=lambda task: -task.input.stat().st_size
    )
    if ray and todo:
        from spanloom.cluster.on_ray import on_ray

        outcomes = on_ray(work, todo, Path(output), ray)
    else:
        outcomes = _on_cores(work, todo, processes or usable_cores())
    records, faults = 0, []
    for done, outcome in enumerate(outcomes, len(tasks) - len(todo) + 1):
        for message in outcome.warnings:
            warn(message)
        records += outcome.records
        faults += [outcome.fault] if outcome.fault else []
        if progress:
            result = outcome.fault or f"{outcome.input}: {count(outcome.records, 'record')}"
            progress(f"[{done}/{len(tasks)}] {result}")
    if faults:
        raise SpanloomError(
            f"{len(faults):,} of {count(len(tasks), 'file')} failed. A restart skips the others. "
            f"First: {faults[0]}"
        )
    return TaggedFiles([task.output for task in tasks], len(tasks) - len(todo), records)


def _on_cores(work: Work, tasks: Sequence[Task], cores: int) -> Iterator[Outcome]:
    """Processes, since reading and writing hold the GIL. A GPU is kept to the one that has it."""
    if (processes := 1 if work.tagger._scorers else min(cores, len(tasks), _MOST_PROCESSES)) <= 1:
        yield from map(work, tasks)
        return
    spawn = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(processes, spawn, _take, (work, cores // processes))
    try:
        for future in as_completed([pool.submit(_do, task) for task in tasks]):
            yield future.result()
    except BrokenProcessPool:
        raise SpanloomError(
            "a worker died, perhaps for lack of memory. Run again, with fewer --threads."
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


_work: Work  # in a worker


def _take(work: Work, threads: int) -> None:
    global _work
    _work, work.tagger._threads = work, threads
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """Or the workers of a killed job would go on, and race with those of its restart."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _do(task: Task) -> Outcome:
    return _work(task)
