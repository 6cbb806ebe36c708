"""Networks and optimisers as flat, named tensors, which safetensors can hold without pickle."""

from collections import defaultdict
from collections.abc import Sequence

import torch
from safetensors.torch import save
from torch import Tensor
from torch.optim import Optimizer

Tensors = dict[str, Tensor]


def safetensors_bytes(tensors: Tensors) -> bytes:
    plain = torch.contiguous_format
    return save(
        {name: t.detach().to("cpu", copy=True, memory_format=plain) for name, t in tensors.items()}
    )


def prefixed(prefix: str, tensors: Tensors) -> Tensors:
    return {f"{prefix}.{name}": tensor for name, tensor in tensors.items()}


def without_prefix(prefix: str, tensors: Tensors) -> Tensors:
    start = f"{prefix}."
    return {name.removeprefix(start): t for name, t in tensors.items() if name.startswith(start)}


def optimiser_tensors(optimiser: Optimizer) -> Tensors:
    state = optimiser.state_dict()["state"]
    return {
        f"{index}.{name}": tensor
        for index, slots in state.items()
        for name, tensor in slots.items()
    }


def load_optimiser(optimiser: Optimizer, tensors: Tensors, new: Sequence[Tensor] = ()) -> None:
    """Restores the moments; rates and other options stay as the settings made them.

    `new` are parameters that the network did not have when these were saved.
    """
    parameters = [parameter for group in optimiser.param_groups for parameter in group["params"]]
    added = {parameter.data_ptr() for parameter in new}
    places = [index for index, p in enumerate(parameters) if p.data_ptr() not in added]
    state: dict[int, Tensors] = defaultdict(dict)
    for key, tensor in tensors.items():
        number, name = key.split(".")
        parameter = parameters[index := places[int(number)]]
        # Fused optimisers walk memory in order, so a moment must be laid out like its parameter.
        state[index][name] = (
            torch.empty_like(parameter).copy_(tensor) if tensor.ndim else tensor.clone()
        )
    optimiser.load_state_dict(
        {"state": dict(state), "param_groups": optimiser.state_dict()["param_groups"]}
    )
