"""Filling holes: interpolation without parameters, then a U-Net that mixes and corrects it.

Flat and graded grounds come out exact without being learnt. Interpolating along rows and along
columns as well carries the edges of panels and rules through a hole.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from unletter.networks.unet import NO_FURTHER, Further, UNet, silent

PYRAMID_LEVELS = 6
TRUSTED_COVER = 0.25  # a cell this well covered by known pixels needs no help from a coarser one


def _enlarged(planes: Tensor) -> Tensor:
    return functional.interpolate(planes, scale_factor=2.0, mode="bilinear")


def push_pull(weighted: Tensor, step: tuple[int, int], relaxations: int = 0) -> Tensor:
    """Interpolate through a pyramid that shrinks by `step` (rows, columns) at each level.

    Takes and gives (N, 4, H, W): colour times weight, then the weight. In the result that is 1,
    or less where nothing known was in reach. `relaxations` of diffusion at each level make it
    smoother, which pays in large holes.
    """
    levels = [weighted]
    for _ in range(PYRAMID_LEVELS):
        levels.append(functional.avg_pool2d(levels[-1], step, ceil_mode=True))
    filled = levels.pop()
    filled = filled / filled[:, 3:].clamp(min=1e-3)
    for level in reversed(levels):
        coarser = functional.interpolate(filled, size=level.shape[2:], mode="bilinear")
        own = level / level[:, 3:].clamp(min=TRUSTED_COVER)
        filled = own + (1 - own[:, 3:]) * coarser
        for _ in range(relaxations):
            filled = own + (1 - own[:, 3:]) * functional.avg_pool2d(
                filled, 3, 1, 1, count_include_pad=False
            )
    return filled


def interpolations(
    image: Tensor, known: Tensor, relaxations: int = 0
) -> tuple[Tensor, Tensor, Tensor]:
    """At half size: the ground spread from all sides, along rows, and along columns."""
    weighted = functional.avg_pool2d(torch.cat([image * known, known], 1), 2)

    def fill(source: Tensor, step: tuple[int, int], otherwise: Tensor) -> Tensor:
        found = push_pull(source, step, relaxations if step == (2, 2) else 0)
        return found[:, :3] + (1 - found[:, 3:]) * otherwise

    around = fill(weighted, (2, 2), image.new_full((), 0.5))
    along_rows = fill(weighted, (1, 2), around)
    return around, along_rows, fill(weighted.detach(), (2, 1), around.detach())


class Filler(nn.Module):
    """Gives the coarse and the refined fill of `hole`, valid inside it."""

    def __init__(
        self,
        widths: tuple[int, int, int],
        dilations: tuple[int, ...],
        relaxations: int = 0,
        sixteenth: int = 0,
        further: Further = NO_FURTHER,
    ):
        super().__init__()
        self.relaxations = relaxations
        self.body = UNet(8, widths, dilations, sixteenth, further)
        self.head = silent(nn.Conv2d(widths[0], 2 + 4 * 4, 3, padding=1))

    def forward(
        self,
        image: Tensor,
        hole: Tensor,
        known: Tensor,
        hidden: Tensor,
        condition: Tensor | None = None,
        opacity: Tensor | float = 0.0,
    ) -> tuple[Tensor, Tensor]:
        """`known` weighs each pixel as a sample of the ground; gaps between strokes can be such.

        `hidden` is the part of the hole whose pixels must not be looked at. Elsewhere they are
        evidence: the ground shows through shadows and translucent ink, as far as `opacity` lets it.
        """
        around, along_rows, along_columns = interpolations(image, known, self.relaxations)
        with torch.no_grad():
            coarse = _enlarged(around)
            detail = (image - coarse) * (1 - hidden)
            planes = torch.cat(
                [coarse * 2 - 1, detail * (2 + 2 * known), hole + hidden + opacity, known], 1
            )
        outputs = self.head(self.body(planes, condition)).contiguous().float()
        rows, columns, fine = outputs.split((1, 1, 16), 1)
        mixed = _enlarged(
            around + rows * (along_rows - around) + columns * (along_columns - around)
        )
        residual, kept = functional.pixel_shuffle(fine, 2).split((3, 1), 1)
        return coarse, mixed + 0.1 * residual + kept * detail
