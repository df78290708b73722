"""The same job on Ray Data. A row of the data set is a file, which a worker reads and writes by itself.

An output appears whole or not at all, so a task that Ray repeats after a worker's death changes nothing.
"""

import json
import logging
import os
import shutil
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any
from unittest.mock import patch

from spanloom.cluster.work import Outcome, Task, Work
from spanloom.errors import SpanloomError, count, require_extra, warn
from spanloom.training.opening import load

LOCAL = "local"
# A local Ray listens on loopback alone, and reports nothing.
_PRIVATE = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}


class _Worker:
    """The model reaches it through the job's folder, and is loaded once."""

    def __init__(self, model: Path, options: Mapping[str, Any]) -> None:
        self.model, self.work = model, Work(load(model, threads=1), **options) if model.is_dir() else None

    def __call__(self, row: dict[str, Any]) -> dict[str, Any]:
        task = Task(Path(row["input"]), Path(row["output"]), row["format"])
        unshared = f"a worker cannot see {self.model.parent}. Ray's machines must share the job's folders."
        return {
            "outcome": json.dumps(self.work(task) if self.work else Outcome(row["input"], 0, [], unshared))
        }


def on_ray(work: Work, tasks: Sequence[Task], folder: Path, address: str) -> Iterator[Outcome]:
    require_extra("ray", "--ray", "ray", "pyarrow")
    if work.tagger._scorers:
        raise SpanloomError("--ray tags on CPUs. Leave out --device.")
    folder.mkdir(parents=True, exist_ok=True)
    model = folder.resolve() / f".model-{uuid.uuid4().hex[:8]}"
    options = {each.name: getattr(work, each.name) for each in fields(work) if each.name != "tagger"}
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, model, ignore_errors=True)
        work.tagger.save(model)
        ray = stack.enter_context(_connected(address))
        ray.data.DataContext.get_current().enable_progress_bars = False
        logging.getLogger("ray.data").setLevel(logging.ERROR)
        if len(tasks) < (cores := int(ray.cluster_resources().get("CPU", 1))):
            warn(f"{count(len(tasks), 'file')} cannot keep Ray's {cores} cores busy. Split the input.")
        sizes = {"min_size": 1, "initial_size": max(min(len(tasks), cores), 1), "max_size": len(tasks)}
        pool = ray.data.ActorPoolStrategy(**sizes, max_tasks_in_flight_per_actor=1)
        rows = [{name: str(value) for name, value in task._asdict().items()} for task in tasks]
        files = ray.data.from_items(rows, override_num_blocks=len(rows))
        done = files.map(_Worker, fn_constructor_args=[model, options], compute=pool, num_cpus=1)
        for batch in done.iter_batches(batch_size=None, prefetch_batches=0):
            yield from (Outcome(*json.loads(each)) for each in batch["outcome"])


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    """A Ray that the caller has started is used, and left running."""
    with patch.dict(os.environ, _PRIVATE if address == LOCAL else {}):
        import ray
        import ray.data

        if own := not ray.is_initialized():
            # Even with its dashboard and its statistics off, Ray starts a process for them that asks the
            # clouds' metadata addresses where it is. No option stops that.
            with patch("ray._private.node.Node.start_api_server"):
                try:
                    ray.init(address, include_dashboard=False, logging_level=logging.ERROR)
                except (ConnectionError, ValueError) as error:
                    raise SpanloomError(f"cannot reach Ray at {address}: {error}") from None
    try:
        yield ray
    finally:
        if own:
            ray.shutdown()
