"""Tagging many files into a folder, one output for each, so that a restart skips those that are done."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing, contextmanager
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any

from spanloom.batch.drafts import remove_leftovers
from spanloom.batch.file_tagger import FileTagger, JobOptions, TaskResult
from spanloom.batch.on_ray import run_on_ray
from spanloom.batch.stamps import stamp_path
from spanloom.batch.tasks import ROOT_FILE, Task, make_tasks
from spanloom.errors import SpanloomError, count, warn
from spanloom.files import PathLike
from spanloom.formats.paths import Paths
from spanloom.guard import command
from spanloom.language import check_language
from spanloom.loading.resolver import as_tagger
from spanloom.rules.values.reference import Reference
from spanloom.tagging.tagger import Tagger, usable_cores

_MAX_PROCESSES = 61 if sys.platform == "win32" else 1024  # Windows allows a pool no more


@dataclass(frozen=True)
class TaggedFiles:
    """The result of `tag_files`.

    Attributes:
        outputs: The output path of each input, in order.
        skipped: How many of them an earlier run had finished.
        records: How many records this run tagged.
    """

    outputs: Sequence[Path]
    skipped: int
    records: int


@command()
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
    language: str = "en",
    normalize: Mapping[str, str] | None = None,
    reference: Reference = None,
    progress: Callable[[str], None] | None = None,
    **options: Any,
) -> TaggedFiles:
    """Tag many files in parallel, with one output for each. A rerun skips the files that are done.

    An output that was edited, or that the job did not write, is never replaced. If a file fails, the others
    are still tagged, and then a `SpanloomError` is raised.

    Args:
        model: A model folder or a `Tagger`.
        inputs: Files, folders or globs.
        output: The folder for the outputs, which mirrors the inputs' folders.
        to: The output format. The default is JSON Lines, or Parquet for a Parquet input.
        ray: Run on Ray: "local", or the address of a cluster.
        processes: How many processes to use without Ray. The default is one for each core.
        tagging: Options for `Tagger.tag_many`.
        writing: Options for `write`.
        language: Of a sheet's headings and reasons, as for `write`.
        normalize, reference: The `kinds` and the `reference` of `normalize`.
        progress: Called with a line of text as each file finishes.
        **options: Options for `read`.

    Example:
        >>> if __name__ == "__main__":  # required, because the workers import the script again
        ...     done = spanloom.tag_files("model", "inbox/*.txt", "tagged", tagging={"min_score": 0.5})
        ...     print(done.records)
    """
    if processes is not None and processes < 1:
        raise SpanloomError(f"threads must be at least 1, not {processes}.")
    if ray and processes:
        raise SpanloomError("Ray has a worker for each of its CPUs. Leave out --threads.")
    tagging, writing = dict(tagging or {}), dict(writing or {})
    check_language(language := writing.pop("language", language))
    if language != "en":  # stamps hash these options, and those made in English have no language among them
        writing["language"] = language
    reading = options if tagging.get("given_spans") else {"label_columns": ()} | options
    tagger, folder = as_tagger(model), Path(output)
    tagger.tag_many([], **tagging)  # so that a wrong option stops the job before it starts
    job_options = JobOptions(reading, tagging, dict(normalize or {}), writing, reference)
    file_tagger = FileTagger(tagger, tagger.fingerprint, job_options)
    tasks = make_tasks(inputs, folder, to)
    todo = [task for task in tasks if not file_tagger.finished(task)]
    todo.sort(key=lambda task: -task.input.stat().st_size)  # largest first, so the workers finish together
    if ray and todo:
        results = run_on_ray(file_tagger, todo, folder, ray)
    else:
        results = _run_on_cores(file_tagger, todo, processes or usable_cores())
    records, errors = 0, []
    with _without_leftovers(folder, tasks), closing(results):
        for done, result in enumerate(results, len(tasks) - len(todo) + 1):
            for message in result.warnings:
                warn(message)
            records += result.records
            if result.error:
                errors.append(result.error)
            if progress:
                line = result.error or f"{result.input}: {count(result.records, 'record')}"
                progress(f"[{done}/{len(tasks)}] {line}")
    if errors:
        raise SpanloomError(
            f"{len(errors):,} of {count(len(tasks), 'file')} failed. A restart skips the others. "
            f"First: {errors[0]}"
        )
    return TaggedFiles([task.output for task in tasks], len(tasks) - len(todo), records)


@contextmanager
def _without_leftovers(folder: Path, tasks: Sequence[Task]) -> Iterator[None]:
    """Remove an earlier run's drafts before the job, and those of stopped workers after it."""
    outputs = [task.output for task in tasks]
    targets = [folder.resolve() / ROOT_FILE, *outputs, *map(stamp_path, outputs)]
    remove_leftovers(targets)
    try:
        yield
    finally:
        remove_leftovers(targets)


def _run_on_cores(
    file_tagger: FileTagger, tasks: Sequence[Task], cores: int
) -> Generator[TaskResult, None, None]:
    """Uses processes, because reading and writing hold the GIL. A model on a GPU stays in this process."""
    if (processes := 1 if file_tagger.tagger.on_device else min(cores, len(tasks), _MAX_PROCESSES)) <= 1:
        yield from map(file_tagger, tasks)
        return
    spawn = multiprocessing.get_context("spawn")
    child_end, parent_end = spawn.Pipe(duplex=False)
    pool = ProcessPoolExecutor(processes, spawn, _start_worker, (file_tagger, cores // processes, child_end))
    try:
        for future in as_completed([pool.submit(_run_task, task) for task in tasks]):
            yield future.result()
        pool.shutdown()
    except BrokenProcessPool:
        raise SpanloomError(
            "a worker died, perhaps for lack of memory. Run again, with fewer --threads."
        ) from None
    finally:
        parent_end.close()
        pool.shutdown(cancel_futures=True)
        child_end.close()


_file_tagger: FileTagger  # set in each worker process


def _start_worker(file_tagger: FileTagger, threads: int, child_end: Connection) -> None:
    global _file_tagger
    _file_tagger, file_tagger.tagger.threads = file_tagger, threads
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the job to handle
    threading.Thread(target=_exit_with_parent, args=[child_end], daemon=True).start()


def _exit_with_parent(child_end: Connection) -> None:
    """The pipe closes when the job stops or is killed. A surviving worker would race with a rerun."""
    wait([child_end])
    os._exit(1)


def _run_task(task: Task) -> TaskResult:
    return _file_tagger(task)
