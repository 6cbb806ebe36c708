"""A run's last checkpoint as a model folder: export.py RUN MODEL

`RUN/model` is chosen on a few held-out images; the shipped weights are chosen on larger sets.
"""

import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from safetensors.torch import load

from unletter.models.folder import GRAPH, WEIGHTS, Description
from unletter.networks.catalogue import load_state, new_network, save_model
from unletter.networks.state import safetensors_bytes, without_prefix
from unletter.runtime.atomic import write_atomically
from unletter_trainer.run_folder import LEARNER, RunFolder


def with_half_kernels(path: Path) -> bytes:
    """The graph widens them again as it is loaded."""
    model = onnx.load(path)
    for kernel in (tensor for tensor in model.graph.initializer if len(tensor.dims) == 4):
        name, values = kernel.name, numpy_helper.to_array(kernel)
        if values.dtype == np.float32:
            kernel.CopyFrom(numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            cast = helper.make_node("Cast", [kernel.name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, cast)
    return model.SerializeToString()


if __name__ == "__main__":
    run = RunFolder(Path(sys.argv[1]))
    position = run.position() or sys.exit(f"{run.path} has no checkpoint")
    description = Description(
        preset=position.preset,
        sample_size=(position.settings["height"], position.settings["width"]),
        steps=position.step,
        minutes=round(position.seconds / 60, 2),
    )
    network = new_network(description.kind)
    load_state(network, without_prefix("parts.network", load(run.checkpoint_file(LEARNER) or b"")))
    # The package has a budget, so the kernels that it carries have 16 bits.
    tensors = {n: t.half() if t.ndim == 4 else t for n, t in network.state_dict().items()}
    network.load_state_dict(tensors)
    save_model(network, description, folder := Path(sys.argv[2]))
    write_atomically(folder / WEIGHTS, safetensors_bytes(tensors))
    write_atomically(folder / GRAPH, with_half_kernels(folder / GRAPH))
