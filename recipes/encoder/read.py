"""Let the teacher read, and keep its states: python -m recipes.encoder.read TEXT WORK

Each shard is a file in WORK/states. The same command goes on from the shards that are there.
"""

import time
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from numpy.typing import NDArray
from safetensors.numpy import load_file

from recipes.encoder.passages import reading_list
from recipes.encoder.shards import SHARD, Arrays, in_batches, save, shard_file
from recipes.encoder.teacher import Teacher
from spanloom.text.characters import code_points

COMPONENTS = 384
CLIP = 5  # standard deviations of a component that fit in int8


def read(
    text: Annotated[Path, typer.Argument(help="The folder with text/ and names/.")],
    work: Annotated[Path, typer.Argument(help="Where the states go: 400 bytes a character.")],
    characters: Annotated[int, typer.Option(help="How many to read.")] = 30_000_000,
    device: Annotated[str, typer.Option(help="cpu, cuda or cuda:N.")] = "cpu",
    worker: Annotated[int, typer.Option(help="Which of the workers this is, from 0.")] = 0,
    workers: Annotated[int, typer.Option(help="How many processes share the reading.")] = 1,
) -> None:
    passages, teacher, batch = reading_list(text), Teacher(device), 512 if device == "cpu" else 32_768
    ends = np.cumsum([len(passage) for passage in passages])
    if ends[-1] < characters:
        raise typer.BadParameter(f"the text has only {ends[-1]:,} characters to read.")
    if not (basis_file := work / "basis.safetensors").exists():
        save(_principal_components(in_batches(teacher, sorted(passages[-1000:], key=len), batch)), basis_file)
    basis, shards = load_file(basis_file), int(np.searchsorted(ends, characters)) // SHARD + 1
    for number in range(worker, shards, workers):
        if (file := shard_file(work, "states", number)).exists():
            continue
        shard, began = sorted(passages[number * SHARD :][:SHARD], key=len), time.perf_counter()
        states = quantized(in_batches(teacher, shard, batch), basis)
        arrays = {
            "characters": code_points("".join(shard)),
            "lengths": np.array([len(passage) for passage in shard], np.int32),
            "states": states,
        }
        save(arrays, file)
        speed = len(states) / (time.perf_counter() - began)
        print(f"shard {number + 1} of {shards}: {speed:,.0f} characters a second", flush=True)


def quantized(states: NDArray[np.float32], basis: Arrays) -> NDArray[np.int8]:
    """The states' principal components."""
    components = (states - basis["mean"]) @ basis["axes"] / basis["steps"]
    return components.round().clip(-127, 127).astype(np.int8)


def _principal_components(states: NDArray[np.float32]) -> dict[str, NDArray[np.float32]]:
    """Of the standardised states, since a few of BERT's dimensions are far larger than the rest."""
    variances, axes = np.linalg.eigh(np.corrcoef(states.T))
    basis = {
        "mean": states.mean(0),
        "axes": axes[:, ::-1][:, :COMPONENTS] / states.std(0)[:, None],
        "steps": variances[::-1][:COMPONENTS] ** 0.5 * CLIP / 127,
    }
    return {name: np.ascontiguousarray(array, np.float32) for name, array in basis.items()}


if __name__ == "__main__":
    typer.run(read)
