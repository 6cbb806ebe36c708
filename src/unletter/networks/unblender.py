"""The unblender: the ground under translucent black ink of one opacity, pixel by pixel.

Ink of any other colour is black in the picture of distances from that colour. It scales them, so
in their logarithm each stroke is a step of one height, the same in all three channels.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from unletter.networks.unet import UNet, bare_conv_block, silent

FLOOR = 0.02
"""Darker pixels are mostly noise."""
DENSEST = 0.9
WIDTH = 32


class Look(NamedTuple):
    logits: Tensor
    """Of how much of each pixel the strokes cover."""
    strength: Tensor
    """(N, 1, 1, 1): the opacity within a stroke."""
    ground: Tensor


def _steps(image: Tensor) -> Tensor:
    """(N, 6, H, W): the logarithm, and what its channels do not share. Ink changes only the one."""
    levels = (image.clamp(min=0) + FLOOR).log()
    return torch.cat([levels + 1, 4 * (levels - levels.mean(1, keepdim=True))], 1)


def _softened(planes: Tensor) -> Tensor:
    for _ in range(2):
        planes = functional.avg_pool2d(planes, 3, 1, 1)
    return planes


def _look(image: Tensor, maps: Tensor, mends: bool) -> Look:
    """Each stroke has a say in the strength, so a long line knows it better than a letter.

    At an edge a small error in the cover is a large one in the ground. There the network can
    distrust a pixel, which is then mended from its trusted neighbours.
    """
    logits, votes, correction = functional.pixel_shuffle(maps, 2).split((1, 2, 3), 1)
    cover, (trust, opacity) = logits.sigmoid(), votes.sigmoid().split(1, 1)
    say = cover.detach().square() * trust + 1e-6
    total = (say * opacity).mean((2, 3), keepdim=True)
    strength = DENSEST * total / say.mean((2, 3), keepdim=True)
    near = functional.max_pool2d(cover.detach(), 5, 1, 2)
    ground = image / (1 - strength * cover)
    if mends:
        trust = 1.001 - near * (1 - trust)
        sums = _softened(torch.cat([ground * trust, trust], 1))
        ground = (sums[:, :3] / sums[:, 3:]).lerp(ground, trust.clamp(max=1))
    return Look(logits, strength, ground + 0.1 * near * correction)


class Unblender(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.body = UNet(6, (WIDTH, 48, 64), (1, 2), sixteenth=64)
        self.first = silent(nn.Conv2d(WIDTH, 6 * 4, 1))
        self.from_result = nn.Conv2d(8, WIDTH, 4, 2, 1)
        self.second = nn.Sequential(
            bare_conv_block(WIDTH, WIDTH, 3, 1),
            bare_conv_block(WIDTH, WIDTH, 3, 1),
            silent(nn.Conv2d(WIDTH, 6 * 4, 3, padding=1)),
        )

    def looks(self, image: Tensor) -> tuple[Look, Look]:
        """The second sees what the first has left of the strokes' edges."""
        features = self.body(steps := _steps(image))
        first = _look(image, maps := self.first(features).contiguous().float(), mends=False)
        with torch.no_grad():
            left = (first.ground.clamp(0, 2) + FLOOR).log()
            beyond = (first.ground.amax(1, keepdim=True) - 1).clamp(0, 1) * 4
            planes = torch.cat([left + 1, steps[:, :3], first.logits.sigmoid(), beyond], 1)
        seen = self.from_result(planes.contiguous(memory_format=torch.channels_last))
        change = self.second(seen.add_(features).relu_()).contiguous().float()
        return first, _look(image, maps + change, mends=True)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The ground, the strokes' cover, and their opacity."""
        logits, strength, ground = self.looks(image)[1]
        return ground, logits.sigmoid(), strength * logits.sigmoid()
