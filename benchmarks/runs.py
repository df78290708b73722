"""Running systems over corpora and seeds. These runs measure no wall time, so they can share the cores."""

import json
import multiprocessing
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

Figures = dict[str, float]


@dataclass(frozen=True)
class Folders:
    corpora: Path
    work: Path  # for finished runs, and what several runs share
    device: str = "cpu"  # that the parts which compare ways of training train on


System = Callable[[Folders, str, int], Figures]  # also takes a corpus's name and a seed


@dataclass(frozen=True)
class Row:
    corpus: str
    name: str
    system: System
    seeds: int = 3


def table(folders: Folders, rows: Sequence[Row]) -> Iterator[str]:
    """A line for each row: every figure's mean, and its value for each seed."""
    spawn = multiprocessing.get_context("spawn")
    quiet = {"initializer": warnings.simplefilter, "initargs": ["ignore"]}
    with ProcessPoolExecutor(mp_context=spawn, max_tasks_per_child=1, **quiet) as pool:
        runs = [[pool.submit(cached_run, folders, row, seed) for seed in range(row.seeds)] for row in rows]
        for row, futures in zip(rows, runs, strict=True):
            results = [future.result() for future in futures]
            figures = (f"{name} {spread([result[name] for result in results])}" for name in results[0])
            yield f"{row.corpus}, {row.name}: {'; '.join(figures)}"


def cached_run(folders: Folders, row: Row, seed: int) -> Figures:
    """A run's figures, from the work folder if it has finished before."""
    path = folders.work / f"{row.corpus}, {row.name}, {seed}.json"
    if not path.exists():
        path.write_text(json.dumps(row.system(folders, row.corpus, seed)))
    return json.loads(path.read_text())


def spread(values: Sequence[float]) -> str:
    digits = 3 if max(map(abs, values)) <= 1 else 2
    each = ", ".join(f"{value:.{digits}f}" for value in values)
    return f"{fmean(values):.{digits}f}" + (f" ({each})" if len(values) > 1 else "")
