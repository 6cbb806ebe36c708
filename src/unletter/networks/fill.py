"""Filling holes: interpolation without parameters, then a U-Net that mixes and corrects it.

Flat and graded grounds come out exact without being learnt. Interpolating along rows and along
columns as well carries the edges of panels and rules through a hole.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from unletter.networks.unet import UNet

PYRAMID_LEVELS = 6
TRUSTED_COVER = 0.25  # a cell this well covered by known pixels needs no help from a coarser one


def push_pull(image: Tensor, known: Tensor, step: tuple[int, int] = (2, 2)) -> Tensor:
    """Interpolate from the pixels where `known` is 1, shrinking by `step` (rows, columns) a level.

    Gives (N, 4, H, W): colour times confidence, and the confidence, 0 where nothing was in reach.
    """
    levels = [torch.cat([image * known, known], 1)]
    for _ in range(PYRAMID_LEVELS):
        levels.append(functional.avg_pool2d(levels[-1], step, ceil_mode=True))
    filled = levels.pop()
    filled = filled / filled[:, 3:].clamp(min=1e-4)
    for level in reversed(levels):
        coarser = functional.interpolate(filled, size=level.shape[2:], mode="bilinear")
        own = level / level[:, 3:].clamp(min=TRUSTED_COVER)
        filled = own + (1 - own[:, 3:]) * coarser
    return filled


def interpolations(image: Tensor, hole: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The hole filled from all sides, along rows, and along columns. Computed at half size."""
    known = (1 - hole) ** 4
    cover = functional.avg_pool2d(known, 2)
    colour = functional.avg_pool2d(image * known, 2) / cover.clamp(min=1e-6)

    def fill(step: tuple[int, int], otherwise: Tensor) -> Tensor:
        found = push_pull(colour, cover, step)
        return found[:, :3] + (1 - found[:, 3:]) * otherwise

    around = fill((2, 2), colour.new_full((), 0.5))
    return around, fill((1, 2), around), fill((2, 1), around)


class Filler(nn.Module):
    """Gives the coarse and the refined fill of `hole`, valid inside it."""

    def __init__(self, widths: tuple[int, int, int], dilations: tuple[int, ...]):
        super().__init__()
        self.body = UNet(8, widths, dilations)
        self.mix = nn.Conv2d(widths[0], 2, 3, padding=1)
        self.residual = nn.Conv2d(widths[0], 12, 3, padding=1)
        for parameter in (*self.mix.parameters(), *self.residual.parameters()):
            nn.init.zeros_(parameter)

    def forward(
        self, image: Tensor, hole: Tensor, hidden: Tensor, condition: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """`hidden` is the part of the hole whose pixels must not be looked at.

        Elsewhere they are evidence: the ground shows through shadows and translucent ink.
        """
        with torch.no_grad():
            around, along_rows, along_columns = interpolations(image, hole)
            coarse = functional.interpolate(around, scale_factor=2.0, mode="bilinear")
            detail = (image - coarse) * (1 - hidden)
            planes = torch.cat([coarse * 2 - 1, detail * (4 - 3 * hole), hole, hidden], 1)
        features = self.body(planes, condition)
        rows, columns = self.mix(features).contiguous().float().split(1, 1)
        mixed = around + rows * (along_rows - around) + columns * (along_columns - around)
        mixed = functional.interpolate(mixed, scale_factor=2.0, mode="bilinear")
        return coarse, mixed + 0.1 * functional.pixel_shuffle(
            self.residual(features).contiguous(), 2
        ).float()
