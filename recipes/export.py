"""A run's last checkpoint as a model folder: export.py RUN MODEL

`RUN/model` is chosen on a few held-out images; the shipped weights are chosen on larger sets.
"""

import sys
from pathlib import Path

from safetensors.torch import load

from unletter.models.folder import WEIGHTS, Description
from unletter.networks.catalogue import load_state, new_network, save_model
from unletter.networks.state import safetensors_bytes, without_prefix
from unletter.runtime.atomic import write_atomically
from unletter_trainer.run_folder import LEARNER, RunFolder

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
