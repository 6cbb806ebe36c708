"""A second look at the ink, pixel by pixel, once its colours and those of the ground are known.

Convolutions are poor at comparing a pixel with a colour seen elsewhere, so that is done for them.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from unletter.networks.fill import push_pull
from unletter.networks.unet import bare_conv_block, silent

CELL, CELLS = 8, 5


def _comparisons(image: Tensor, ink: Tensor) -> Tensor:
    """Each pixel against the ground and against the ink nearby, in units of their contrast."""
    known = (1 - ink) ** 4
    ground = push_pull(functional.avg_pool2d(torch.cat([image * known, known], 1), 2), (2, 2))
    from_ground = image - functional.interpolate(ground[:, :3], scale_factor=2.0, mode="bilinear")
    sure, apart = ink * ink, from_ground.square().mean(1, keepdim=True)
    sums = functional.avg_pool2d(torch.cat([image * sure, apart * sure, sure], 1), CELL)
    sums = functional.avg_pool2d(sums, CELLS, 1, CELLS // 2, count_include_pad=False)
    means = sums[:, :4] / (sums[:, 4:] + 1e-3)
    means = functional.interpolate(means, scale_factor=float(CELL), mode="bilinear")
    colour, contrast = means[:, :3], means[:, 3:].sqrt() + 0.03
    relative = torch.cat([from_ground, image - colour], 1) / contrast
    return torch.cat([relative.clamp(-2, 2), (apart.sqrt() * 60 + 1).log() / 2, ink], 1)


class Sharpener(nn.Module):
    """Gives corrections to the first look's `outputs` maps, at half size."""

    def __init__(self, width: int, outputs: int):
        super().__init__()
        self.from_pixels = nn.Conv2d(8, width, 4, 2, 1)
        self.from_features = nn.Conv2d(width, width, 1)
        self.head = nn.Sequential(
            bare_conv_block(width, width, 3, 1), silent(nn.Conv2d(width, outputs, 3, padding=1))
        )

    def forward(self, image: Tensor, ink: Tensor, features: Tensor, hints: Tensor) -> Tensor:
        with torch.no_grad():
            planes = _comparisons(image, ink).contiguous(memory_format=torch.channels_last)
        return self.head(
            self.from_pixels(planes).add_(self.from_features(features)).add_(hints).relu_()
        )
