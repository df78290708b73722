"""A training run from start to finish."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from spanloom.errors import SpanloomError, warn
from spanloom.files import PathLike
from spanloom.tagging.folder import check_destination
from spanloom.tagging.tagger import Tagger
from spanloom.text.doc import Doc
from spanloom.training import data
from spanloom.training.checkpoint import Checkpoint
from spanloom.training.config import load_config
from spanloom.training.loop import best_epoch, fit, seed_torch
from spanloom.training.package import package
from spanloom.training.plan import make_plan
from spanloom.training.progress import Progress


def train(
    docs: Iterable[Doc],
    dev: Iterable[Doc] | None = None,
    preset: PathLike = "bilstm-crf",
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    output: PathLike | None = None,
    *,
    resume: bool = False,
    device: str = "cpu",
    threads: int = 1,
    progress: Callable[[Progress], None] | None = None,
) -> Tagger:
    """Train a tagger, keeping the epoch with the best entity F1 on `dev` or on a held-out part of `docs`.

    With `output` the model is saved there, and until then a checkpoint is kept beside it, from
    which `resume` goes on. `progress` is called after every step. More `threads` gain a light
    model little, and slow it many times over when the cores are shared.
    """
    config, where = load_config(preset, settings), _device(device)
    if seed < 0 or threads < 1:
        raise SpanloomError(f"the seed must be 0 or more and threads 1 or more, not {seed} and {threads}.")
    if resume and output is None:
        raise SpanloomError("resume needs the `output` of the run that was stopped.")
    if output is not None:
        check_destination(Path(output))

    dev_source = "held out" if dev is None else "given"
    docs, dev, labels = data.prepare(docs, dev, config.dev_share, seed)
    plan = make_plan(docs, labels, config)

    checkpoint = None
    if output is not None:
        identity = {"training data": data.fingerprint(docs), "dev data": data.fingerprint(dev)}
        asked = {f"setting {name}": value for name, value in config if name != "checkpoint_steps"}
        path = Path(f"{Path(output).resolve()}.checkpoint")
        checkpoint = Checkpoint(path, identity | {"labels": list(labels), "seed": seed} | asked)
        if resume and not path.exists():
            warn(f"there is no checkpoint at {path}, so training starts from the beginning.")
            resume = False

    with _borrowing_torch(where, threads):
        seed_torch(seed, 0, where)
        network = plan.network().to(where)
        history = fit(plan, network, dev or docs, seed, checkpoint, resume, progress)
        run = {"preset": Path(preset).stem, "seed": seed, "best_epoch": best_epoch(history)}
        run["dev"] = dev_source if dev else None
        tagger = Tagger(package(plan, network.cpu(), dev, history, run))
    if output is not None and checkpoint:
        tagger.save(output)
        checkpoint.path.unlink(missing_ok=True)
    return tagger


@contextmanager
def _borrowing_torch(device: torch.device, threads: int) -> Iterator[None]:
    """Give the caller back its random state and its number of threads."""
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        with torch.random.fork_rng([] if device.type == "cpu" else [device], device_type=device.type):
            yield
    finally:
        torch.set_num_threads(before)


def _device(name: str) -> torch.device:
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:  # as PyTorch reports a missing backend
        cause = str(error).partition("\n")[0][:200]
        raise SpanloomError(
            f"cannot use device {name!r}: {cause}. Use --device cpu, cuda or cuda:N."
        ) from None
    return device
