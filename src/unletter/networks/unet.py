"""The small U-Net that the compact eraser and the inpainter are built from.

It never convolves at full resolution: two cores run dense 3×3 convolutions of 32 or more channels
several times faster per operation than narrow ones, so detail is carried in channels instead.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional


def conv_block(inputs: int, outputs: int, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    kernel = 4 if stride == 2 else 3
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, dilation, dilation, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def bare_conv_block(inputs: int, outputs: int, kernel: int, stride: int) -> nn.Sequential:
    """Without batch norm, which at half resolution costs as much as the convolution."""
    layer = nn.Conv2d(inputs, outputs, kernel, stride, 1)
    nn.init.kaiming_normal_(layer.weight)
    return nn.Sequential(layer, nn.ReLU(inplace=True))


def doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0)


def silent(layer: nn.Conv2d) -> nn.Conv2d:
    """It gives zeros until it has learnt, so it can be added to a trained network."""
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


class Residual(nn.Sequential):
    def __init__(self, width: int, inner: int = 0):
        inner = inner or width
        super().__init__(conv_block(width, inner), silent(nn.Conv2d(inner, width, 3, padding=1)))

    def forward(self, features: Tensor) -> Tensor:
        return features + super().forward(features)


class Further(NamedTuple):
    """The inner widths of more residual blocks, at each level."""

    half: tuple[int, ...] = ()
    quarter: tuple[int, ...] = ()
    eighth: tuple[int, ...] = ()
    sixteenth: tuple[int, ...] = ()


NO_FURTHER = Further()


def _residuals(width: int, inner: tuple[int, ...]) -> nn.Sequential:
    return nn.Sequential(*(Residual(width, each) for each in inner))


class Surroundings(nn.Module):
    """What a coarser level makes of the features: a whole line, or the panel that it stands on."""

    def __init__(self, width: int, inner: int, further: tuple[int, ...] = ()):
        super().__init__()
        self.down = nn.Sequential(
            nn.Conv2d(width, inner, 3, 2, 1, bias=False), nn.BatchNorm2d(inner), nn.ReLU(True)
        )
        self.context = nn.ModuleList(conv_block(inner, inner, dilation=d) for d in (1, 2, 1))
        self.up = silent(nn.Conv2d(inner, width, 1))
        self.further = _residuals(inner, further)

    def forward(self, features: Tensor) -> Tensor:
        coarse = self.down(features)
        for block in self.context:
            coarse = coarse + block(coarse)
        change = doubled(self.up(self.further(coarse)))
        return features + change[..., : features.shape[2], : features.shape[3]]


class UNet(nn.Module):
    """Maps (N, inputs, H, W) to features of shape (N, widths[0], H/2, W/2)."""

    def __init__(
        self,
        inputs: int,
        widths: tuple[int, int, int],
        dilations: tuple[int, ...],
        sixteenth: int = 0,
        further: Further = NO_FURTHER,
    ):
        """`sixteenth` is the width of a fourth level, which comes with a deeper way up."""
        super().__init__()
        half, quarter, eighth = widths
        self.to_half = bare_conv_block(inputs, half, 4, 2)
        self.to_quarter = nn.Sequential(conv_block(half, quarter, 2), conv_block(quarter, quarter))
        self.to_eighth = conv_block(quarter, eighth, 2)
        self.context = nn.ModuleList(conv_block(eighth, eighth, dilation=d) for d in dilations)
        self.from_eighth = nn.Conv2d(eighth, quarter, 1)
        self.from_quarter = nn.Sequential(conv_block(quarter, quarter), nn.Conv2d(quarter, half, 1))
        self.from_half = bare_conv_block(half, half, 3, 1)
        self.surroundings = (
            Surroundings(eighth, sixteenth, further.sixteenth) if sixteenth else nn.Identity()
        )
        self.deeper = nn.Sequential(*[Residual(quarter)] if sixteenth else [])
        self.further = nn.ModuleList(map(_residuals, widths, further[:3], strict=True))

    def forward(
        self, planes: Tensor, condition: Tensor | None = None, hints: Tensor | None = None
    ) -> Tensor:
        """`hints` are added to the first features, and `condition` to the narrowest."""
        stem, relu = self.to_half
        half = stem(planes.contiguous(memory_format=torch.channels_last))
        half = relu(half if hints is None else half.add_(hints))
        quarter = self.to_quarter(half)
        eighth = self.to_eighth(quarter)
        if condition is not None:
            eighth = eighth + condition
        eighth = self.surroundings(eighth)
        for block in self.context:
            eighth = eighth + block(eighth)
        at_half, at_quarter, at_eighth = self.further
        quarter = at_quarter(self.deeper(quarter + doubled(self.from_eighth(at_eighth(eighth)))))
        return self.from_half(at_half(half + doubled(self.from_quarter(quarter))))
