"""Making a kind's network, and moving it to and from a model folder."""

import io
import logging
import warnings
from pathlib import Path
from pkgutil import resolve_name

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn
from torch.nn.utils import parametrize

from unletter.errors import UsageError
from unletter.models.folder import GRAPH, WEIGHTS, Description, write_description
from unletter.models.presets import Kind
from unletter.networks.state import Tensors, safetensors_bytes
from unletter.runtime.atomic import replacing_folder, write_atomically

TRACED_SIDE = 256


def new_network(kind: Kind) -> nn.Module:
    return resolve_name(kind.network)()


GROWN_PARTS = (
    {"surroundings", "deeper", "matte", "sharpener", "overlay"}
    | {"detail", "detail_at_quarter", "detail_at_eighth"},
    {"colours"},
    {"further"},
)
"""What format versions 2 to 4 added. They start silent, so an older network computes the same."""


def version_of(name: str) -> int:
    """The first format version that has the tensor."""
    parts = name.split(".")
    return max([1, *(n for n, grown in enumerate(GROWN_PARTS, 2) if grown.intersection(parts))])


def load_state(network: nn.Module, tensors: Tensors) -> None:
    version = max(map(version_of, tensors), default=1)
    newer = {name: t for name, t in network.state_dict().items() if version_of(name) > version}
    network.load_state_dict(newer | tensors)


def load_weights(network: nn.Module, folder: Path) -> None:
    try:
        load_state(network, load_file(folder / WEIGHTS))
    except (OSError, SafetensorError, RuntimeError) as error:
        raise UsageError(
            f"{folder / WEIGHTS} is missing, damaged or for another network"
        ) from error


def _onnx_graph(network: nn.Module, kind: Kind) -> bytes:
    plain = new_network(kind)
    plain.load_state_dict(network.state_dict())
    for module in list(plain.eval().modules()):
        if parametrize.is_parametrized(module):
            parametrize.remove_parametrizations(module, "weight")
    inputs = kind.inputs
    examples = tuple(
        torch.rand(1, channels, TRACED_SIDE // stride, 2 * TRACED_SIDE // stride)
        for channels, stride in inputs.values()
    )
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        buffer = io.BytesIO()
        torch.onnx.export(
            plain,
            examples,
            buffer,  # type: ignore[arg-type]
            input_names=list(inputs),
            dynamic_axes={name: {2: f"{name}_height", 3: f"{name}_width"} for name in inputs},
            opset_version=18,
            dynamo=False,
        )
    return buffer.getvalue()


def save_model(network: nn.Module, description: Description, folder: Path) -> None:
    with replacing_folder(folder) as partial:
        write_atomically(partial / WEIGHTS, safetensors_bytes(network.state_dict()))
        write_atomically(partial / GRAPH, _onnx_graph(network, description.kind))
        write_description(partial, description)
