"""Where else each pixel's colour occurs, and how flat it is there.

A line's ink has a few colours, which repeat from letter to letter and end with the line. Those of
the ground go on beyond it. No convolution can count that, so it is counted for them.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from unletter.networks.unet import silent

BINS = ((32, 0.5), (12, 0.6))
"""For each colour channel; and the blur between neighbouring bins."""
RARE = 3e-4
"""As a share of a zone's pixels."""


def _blur(bins: int, sigma: float, like: Tensor) -> Tensor:
    places = torch.arange(bins, dtype=like.dtype, device=like.device)
    return (-((places[:, None] - places) ** 2) / (2 * sigma**2)).exp()


def _shares(image: Tensor, zones: Tensor, bins: int, sigma: float) -> Tensor:
    levels = (image.clamp(0, 1) * (bins - 1)).round()
    index = ((levels[:, :1] * bins + levels[:, 1:2]) * bins + levels[:, 2:]).long()
    counted = index[..., ::2, ::2].flatten(2).expand_as(zones)
    counts = (zones[..., :1] * 0).repeat(1, 1, bins**3).scatter_add(2, counted, zones)
    blur = _blur(bins, sigma, counts)
    counts = blur @ (counts.view(-1, bins) @ blur).view(-1, bins, bins)
    counts = (blur @ counts.view(-1, bins, bins**2)).view(-1, zones.shape[1], bins**3)
    found = counts.gather(2, index.flatten(2).expand(-1, zones.shape[1], -1))
    return found.view(-1, zones.shape[1], image.shape[2], image.shape[3])


def _commonness(image: Tensor, inner: Tensor, reach: int) -> Tensor:
    """(N, 6, H, W): how common each pixel's colour is in `inner`, within `reach` of it, and beyond.

    `inner` is (N, 1, H, W), from 0 to 1.
    """
    inner = inner[..., ::2, ::2]
    side = reach // 2 * 2 + 1
    near = functional.max_pool2d(inner, (1, side), 1, (0, side // 2))
    near = functional.max_pool2d(near, (side, 1), 1, (side // 2, 0))
    zones = torch.cat([inner, near - inner, 1 - near], 1).flatten(2)
    zones = zones / (zones.sum(2, keepdim=True) + 1)
    shares = torch.cat([_shares(image, zones, *grid) for grid in BINS], 1)
    return (shares / RARE + 1).log() / 3 - 1


def roughness(image: Tensor) -> Tensor:
    """(N, 2, H, W): the step to the next pixel across and down, on a scale that shows one level."""
    padded = functional.pad(image, (0, 1, 0, 1), "replicate")
    steps = [(moved - image).abs().sum(1) for moved in (padded[..., :-1, 1:], padded[..., 1:, :-1])]
    return (torch.stack(steps, 1) * 128 + 1).log() / 2 - 1


class Colours(nn.Module):
    """Makes features of both, at half size."""

    def __init__(self, width: int, reach: int):
        super().__init__()
        self.reach, self.stem = reach, silent(nn.Conv2d(6 + 2, width, 4, 2, 1))

    def forward(self, image: Tensor, rough: Tensor, inner: Tensor) -> Tensor:
        """`rough` is the image's `roughness`, and `inner` where its ink is thought to be."""
        with torch.no_grad(), torch.autocast(image.device.type, enabled=False):
            planes = torch.cat([_commonness(image, inner, self.reach), rough], 1)
        return self.stem(planes.contiguous(memory_format=torch.channels_last))
