"""Turning a trained network into an ONNX graph, and proving that the graph scores as it does."""

import io
import warnings
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from spanloom.errors import SpanloomError
from spanloom.networks.losses import as_array
from spanloom.networks.network import Network
from spanloom.tagging.featurizer import Ids, padded
from spanloom.tagging.scorers import OnnxScorer
from spanloom.text.units import Indices
from spanloom.training.package import CHAIN

TOLERANCE = 1e-4  # of the largest score, when that is above 1
_PROBE_LENGTHS = (1, 2, 7, 8, 300, 1100)


class _Positional(nn.Module):
    """The exporter wants plain tensors for arguments."""

    def __init__(self, network: Network, names: list[str]) -> None:
        super().__init__()
        self.network, self.names = network, names

    def forward(self, lengths: Tensor, *ids: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.network(dict(zip(self.names, ids, strict=True)), lengths))


def export(network: Network, ids: Ids) -> tuple[bytes, dict[str, NDArray[Any]], list[str]]:
    """The graph, all the weights, and the names of those that the graph takes. `ids` is real text."""
    sample, lengths = _rows(ids, [7])
    outputs = [f"scores_{number}" for number in range(len(network.heads))]
    classes = [f"class_{number}" for number in range(len(network.classifiers))]
    buffer = io.BytesIO()
    # The tracing exporter takes a fraction of a second where the compiling one takes many. It warns
    # that a trace may not hold for other shapes, which `verify` settles.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            _Positional(network, list(ids)).eval(),
            tuple(map(torch.from_numpy, (lengths, *sample.values()))),
            buffer,  # type: ignore[arg-type]
            input_names=["lengths", *ids],
            output_names=outputs + classes,
            dynamic_axes={name: {0: "rows"} for name in ["lengths", *classes]}
            | {name: {0: "rows", 1: "units"} for name in [*ids, *outputs]},
            opset_version=17,
            do_constant_folding=False,  # it would copy weights into the graph under new names
            dynamo=False,
        )
    weights = {name: as_array(value) for name, value in network.state_dict().items()}
    weights |= dict(zip(CHAIN.values(), map(as_array, network.head.transitions()), strict=True))
    graph, initializers = _without_weights(onnx.load_from_string(buffer.getvalue()))
    verify(network, OnnxScorer(graph, {name: weights[name] for name in initializers}), ids)
    return graph, weights, initializers


def verify(network: Network, scorer: OnnxScorer, ids: Ids) -> None:
    """Compare the scores of rows of lengths that the export never saw, alone and in one batch."""
    for probe in [*([length] for length in _PROBE_LENGTHS), list(_PROBE_LENGTHS)]:
        batch, lengths = _rows(ids, probe)
        for wanted, got in zip(network.score(batch, lengths), scorer(batch, lengths), strict=True):
            for row, length in enumerate(probe):
                real = (row, slice(length if wanted.ndim == 3 else None))  # a class has no padding
                gap = np.abs(wanted[real] - got[real]).max()
                if not gap <= TOLERANCE * max(1.0, np.abs(wanted[real]).max()):
                    raise SpanloomError(
                        f"the exported network differs from the trained one by {gap:g} on an input of "
                        f"{length} units in a batch of {len(probe)}, so no model was saved. "
                        "Upgrade torch and onnxruntime, then run again with --resume."
                    )


def _rows(ids: Ids, lengths: list[int]) -> tuple[Ids, Indices]:
    sizes = np.array(lengths, np.int64)
    index = padded(sizes, sizes)
    return {name: values.take(index, axis=0, mode="wrap") for name, values in ids.items()}, sizes


def _without_weights(model: onnx.ModelProto) -> tuple[bytes, list[str]]:
    """Mark every weight as external, under its name in the network."""
    names = {tensor.name: tensor.name.removeprefix("network.") for tensor in model.graph.initializer}
    for node in model.graph.node:
        node.input[:] = [names.get(name, name) for name in node.input]
    for tensor in model.graph.initializer:
        tensor.name = names[tensor.name]
        tensor.ClearField("raw_data")
        tensor.data_location = onnx.TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value="weights.safetensors")
    return model.SerializeToString(), list(names.values())
