"""The state of a training run, and the single safetensors file that keeps it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar

import safetensors.numpy
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn

from spanloom.errors import SpanloomError
from spanloom.files import replacing_file
from spanloom.model.config import validated

Net = TypeVar("Net", bound=nn.Module)


@dataclass
class State(Generic[Net]):
    """All that the next step depends on. Randomness is not here: it follows from the seed and the step."""

    network: Net
    average: Net  # the moving average of the weights, or the network itself: this is scored and kept
    optimizer: torch.optim.Optimizer
    scaler: torch.amp.GradScaler
    step: int = 0
    epoch_loss: float = 0.0  # summed over the epoch so far
    history: list[dict[str, Any]] = field(default_factory=list)
    best: dict[str, Tensor] = field(default_factory=dict)


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    identity: Mapping[str, Any]  # what must be unchanged for a run to resume, by the name that users know
    stale: Sequence[Path] = ()  # an abandoned run's checkpoints, which go once this run has one

    def save(self, state: State[Net]) -> None:
        tensors = {f"network/{name}": value for name, value in state.network.state_dict().items()}
        if state.average is not state.network:
            tensors |= {f"average/{name}": value for name, value in state.average.state_dict().items()}
        tensors |= {f"best/{name}": value for name, value in state.best.items()}
        for index, moments in state.optimizer.state_dict()["state"].items():
            tensors |= {f"{index}/{name}": value for name, value in moments.items()}
        progress = {"step": state.step, "epoch_loss": state.epoch_loss, "history": state.history}
        progress["scaler"] = state.scaler.state_dict()
        metadata = {"identity": json.dumps(self.identity), "progress": json.dumps(progress)}
        with replacing_file(self.path) as draft:  # as arrays, since tied weights share their memory
            arrays = {name: value.cpu().contiguous().numpy() for name, value in tensors.items()}
            safetensors.numpy.save_file(arrays, draft, metadata)
        for path in self.stale:
            path.unlink(missing_ok=True)

    def restore(self, state: State[Net]) -> None:
        groups: dict[str, dict[str, Tensor]] = {"best": {}}
        try:
            with safe_open(self.path, "pt") as file:
                identity, progress = (json.loads(file.metadata()[key]) for key in ("identity", "progress"))
                for key in file.keys():  # noqa: SIM118 (not a dict)
                    group, name = key.split("/")
                    groups.setdefault(group, {})[name] = file.get_tensor(key).clone()
        except (SafetensorError, LookupError, TypeError, ValueError):
            raise SpanloomError(f"{self.path} is damaged. Train again without --resume.") from None
        identity = validated({}).identity() | identity  # a setting newer than the file had its default
        if changes := [
            f"the {name}" + ("" if name.endswith("data") else f" (from {identity.get(name)} to {value})")
            for name, value in self.identity.items()
            if identity.get(name) != value
        ]:
            raise SpanloomError(
                f"cannot resume from {self.path}, because these changed: {'; '.join(changes)}. "
                "Put them back, or train again without --resume."
            )
        state.network.load_state_dict(groups.pop("network"))
        if "average" in groups:
            state.average.load_state_dict(groups.pop("average"))
        if progress.get("scaler"):  # a run may move to hardware with another precision
            state.scaler.load_state_dict(progress["scaler"])
        state.best = groups.pop("best")
        moments = {int(index): values for index, values in groups.items()}
        state.optimizer.load_state_dict(state.optimizer.state_dict() | {"state": moments})
        state.step, state.epoch_loss, state.history = (progress[k] for k in ("step", "epoch_loss", "history"))
