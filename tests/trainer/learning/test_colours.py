"""The colour counts that the eraser is shown, and weights from before it had them."""

import pytest
import torch

from unletter.networks.catalogue import load_state, version_of
from unletter.networks.colours import _commonness
from unletter.networks.compact import CompactEraser


def test_a_colour_is_common_only_in_the_zones_that_hold_it():
    image, inner = torch.full((1, 3, 64, 96), 0.9), torch.zeros(1, 1, 64, 96)
    inner[..., 20:44, 16:80] = 1
    image[:, 1:, 24:40, 20:76:4] = 0.1
    counts = _commonness(image, inner, 10)[0]
    assert (counts[:, 30, 20] > 0).tolist() == [True, False, False] * 2
    assert (counts[:, 30, 22] > 0).all()


@pytest.mark.parametrize("version", [1, 2])
def test_the_colour_layers_add_nothing_to_older_weights(version):
    tensors = CompactEraser().state_dict()
    network = CompactEraser()
    load_state(network, {name: t for name, t in tensors.items() if version_of(name) <= version})
    assert not any(p.any() for p in network.colours.parameters())
    assert torch.equal(network.strokes[1].weight, tensors["strokes.1.weight"])
