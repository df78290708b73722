"""Tagging many files into a folder, one output for each, so that a restart skips those that are done."""

import multiprocessing
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spanloom.cluster.work import Outcome, Task, Work
from spanloom.errors import SpanloomError, count, warn
from spanloom.files import PathLike
from spanloom.formats.paths import Paths, input_files
from spanloom.formats.reading import STANDARD_STREAM
from spanloom.formats.registry import output_format
from spanloom.tagging.tagger import Tagger, usable_cores
from spanloom.training.opening import loaded

_SUFFIXES = {"label-studio": "json", "cluener": "json", "brackets": "txt", "words": "txt", "pos": "txt"}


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
    tasks = _tasks(input_files(inputs), Path(output), to)
    reads = {"label_columns": ()} | options if not (tagging or {}).get("given_spans") else options
    work = Work(loaded(model), reads, dict(tagging or {}), dict(normalize or {}), dict(writing or {}))
    work.tagger.tag_many([], **work.tagging)  # so that a wrong option stops the job before it starts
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


def _tasks(files: Sequence[PathLike], folder: Path, to: str | None) -> list[Task]:
    """Outputs mirror the inputs' folders, and keep their whole names so that no two collide."""
    if STANDARD_STREAM in map(str, files):
        raise SpanloomError("a folder of outputs needs files to tag, and not standard input.")
    if folder.exists() and not folder.is_dir():
        raise SpanloomError(f"{folder} is a file. Give -o a folder.")
    paths, folder = [Path(file).parent.resolve() / Path(file).name for file in files], folder.resolve()
    root = Path(os.path.commonpath([path.parent for path in paths]))
    tasks: dict[str, Task] = {}
    for path in paths:
        if folder in path.resolve().parents:
            raise SpanloomError(
                f"the input {path} is inside {folder}. Keep inputs and outputs in folders apart."
            )
        kind = output_format(None, to or ("parquet" if path.suffix.lower() == ".parquet" else "jsonl"))
        suffix = "." + ("jsonl" if kind.startswith("doccano") else _SUFFIXES.get(kind, kind))
        name = path.relative_to(root).as_posix()
        name += "" if name.endswith(suffix) else suffix
        if (other := tasks.setdefault(name.lower(), Task(path, folder / name, kind))).input != path:
            raise SpanloomError(f"{other.input} and {path} would both become {name}. Rename one.")
    return list(tasks.values())


def _on_cores(work: Work, tasks: Sequence[Task], cores: int) -> Iterator[Outcome]:
    """Processes, since reading and writing hold the GIL. A GPU is kept to the one that has it."""
    if (processes := 1 if work.tagger._scorers else min(cores, len(tasks))) <= 1:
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


def _do(task: Task) -> Outcome:
    return _work(task)
