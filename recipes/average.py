"""The mean of models from one run: average.py OUT MODEL...

Trained longer, the locator finds more faint text and more false text. A mean lies between the two.
"""

import sys
from pathlib import Path

import torch
from safetensors.torch import load_file

from unletter.models.folder import WEIGHTS, read_description
from unletter.networks.catalogue import new_network, save_model

if __name__ == "__main__":
    output, *models = map(Path, sys.argv[1:])
    description, states = read_description(models[-1]), [load_file(m / WEIGHTS) for m in models]
    network = new_network(description.kind)
    network.load_state_dict(
        {n: torch.stack([s[n] for s in states]).float().mean(0) for n in states[0]}
    )
    save_model(network, description, output)
