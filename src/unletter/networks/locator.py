"""The text locator: PSENet's full map and shrunken kernels, on most of a MobileNetV3-Large."""

from collections import OrderedDict
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from unletter.models.presets import KERNEL_RATIOS
from unletter.networks.pretrained import download_weights, imagenet_normalised
from unletter.networks.unet import Residual, Surroundings, conv_block, doubled, silent

# Per stage and block: kernel, stride, expanded width, output width, squeezed width.
STAGES = (
    ((3, 2, 64, 24, 0), (3, 1, 72, 24, 0)),
    ((5, 2, 72, 40, 24), (5, 1, 120, 40, 32), (5, 1, 120, 40, 32)),
    ((3, 2, 240, 80, 0), (3, 1, 200, 80, 0), (3, 1, 184, 80, 0), (3, 1, 184, 80, 0)),
    ((3, 1, 480, 112, 120), (3, 1, 672, 112, 168)),
)


class SqueezeExcite(nn.Module):
    """Pools over a neighbourhood, not the image, so that crops and whole pages look alike."""

    def __init__(self, width: int, squeezed: int):
        super().__init__()
        self.conv_reduce = nn.Conv2d(width, squeezed, 1)
        self.conv_expand = nn.Conv2d(squeezed, width, 1)

    def forward(self, features: Tensor) -> Tensor:
        cells = functional.avg_pool2d(features, 2)
        means = functional.avg_pool2d(self.conv_reduce(cells), 7, 1, 3, count_include_pad=False)
        return features * doubled(functional.hardsigmoid(self.conv_expand(means.relu())))


class Block(nn.Sequential):
    """Named layers, as timm names them, with a skip where the shape allows one."""

    def __init__(self, skip: bool, **layers: nn.Module):
        super().__init__(OrderedDict(layers))
        self.skip = skip

    def forward(self, features: Tensor) -> Tensor:
        result = super().forward(features)
        return features + result if self.skip else result


class Float32Conv(nn.Conv2d):
    """oneDNN has no fast bfloat16 gradient for a strided depthwise convolution."""

    def forward(self, features: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=False):
            return super().forward(features.float())


def inverted_residual(inputs: int, shape: tuple[int, ...], activation: nn.Module) -> Block:
    kernel, stride, expanded, outputs, squeezed = shape
    kind = nn.Conv2d if stride == 1 else Float32Conv
    depthwise = kind(expanded, expanded, kernel, stride, kernel // 2, 1, expanded, False)
    return Block(
        stride == 1 and inputs == outputs,
        conv_pw=nn.Conv2d(inputs, expanded, 1, bias=False),
        bn1=nn.BatchNorm2d(expanded),
        act1=activation,
        conv_dw=depthwise.requires_grad_(False),  # on a CPU its gradient is a third of a step
        bn2=nn.BatchNorm2d(expanded),
        act2=activation,
        se=SqueezeExcite(expanded, squeezed) if squeezed else nn.Identity(),
        conv_pwl=nn.Conv2d(expanded, outputs, 1, bias=False),
        bn3=nn.BatchNorm2d(outputs),
    )


class Backbone(nn.Module):
    """MobileNetV3-Large down to stride 16."""

    def __init__(self) -> None:
        super().__init__()
        self.conv_stem = nn.Conv2d(3, 16, 3, 2, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(16)
        first = Block(
            True,
            conv_dw=nn.Conv2d(16, 16, 3, 1, 1, groups=16, bias=False),
            bn1=nn.BatchNorm2d(16),
            act1=nn.ReLU(inplace=True),
            conv_pw=nn.Conv2d(16, 16, 1, bias=False),
            bn2=nn.BatchNorm2d(16),
        )
        self.blocks, width = nn.ModuleList([nn.Sequential(first)]), 16
        for number, shapes in enumerate(STAGES):
            stage = nn.Sequential()
            for shape in shapes:
                activation = nn.ReLU(inplace=True) if number < 2 else nn.Hardswish()
                stage.append(inverted_residual(width, shape, activation))
                width = shape[3]
            self.blocks.append(stage)
        for part in self._frozen():
            part.requires_grad_(False)

    def _frozen(self) -> list[nn.Module]:
        """The layers down to stride 4 stay as pretrained: they would double a step's time."""
        return [self.conv_stem, self.bn1, self.blocks[0], self.blocks[1]]

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for part in self._frozen():
            part.eval()
        return self

    def forward(self, image: Tensor, detail: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        stem = functional.hardswish(self.bn1(self.conv_stem(image)))
        quarter = self.blocks[1](self.blocks[0](stem))
        eighth = self.blocks[2](quarter) + detail
        return quarter, eighth, self.blocks[4](self.blocks[3](eighth))


class Locator(nn.Module):
    """Gives logits of shape (N, 4, H/2, W/2); the last is of text being laid over the picture.

    H and W are multiples of 32.
    """

    def __init__(self) -> None:
        super().__init__()
        self.backbone = Backbone()
        self.from_sixteenth = nn.Conv2d(112, 64, 1)
        self.context = nn.ModuleList(conv_block(64, 64, dilation=d) for d in (1, 2, 4))
        self.from_eighth = nn.Conv2d(40, 64, 1)
        self.at_eighth = nn.Sequential(conv_block(64, 64), nn.Conv2d(64, 32, 1))
        self.from_quarter = nn.Conv2d(24, 32, 1)
        maps = 1 + len(KERNEL_RATIOS)
        self.head = nn.Sequential(
            conv_block(32, 32), nn.Conv2d(32, 4 * maps, 3, padding=1), nn.PixelShuffle(2)
        )
        # The backbone's first layers are frozen, and lose faint and very small print.
        self.detail = nn.Sequential(
            nn.Conv2d(3, 32, 6, 4, 1), nn.ReLU(inplace=True), conv_block(32, 32)
        )
        self.detail_at_quarter = silent(nn.Conv2d(32, 32, 1))
        self.detail_at_eighth = silent(nn.Conv2d(32, 40, 2, 2))
        self.surroundings = Surroundings(64, 64)
        self.deeper = nn.ModuleList([Residual(64), Residual(32)])
        self.overlay = nn.Sequential(conv_block(64, 48), silent(nn.Conv2d(48, 1, 1)))

    def load_backbone(self, repository: str) -> None:
        weights = download_weights(repository)
        self.backbone.load_state_dict({name: weights[name] for name in self.backbone.state_dict()})

    def forward(self, image: Tensor) -> Tensor:
        image = imagenet_normalised(image).contiguous(memory_format=torch.channels_last)
        detail = self.detail(image)
        quarter, eighth, sixteenth = self.backbone(image, self.detail_at_eighth(detail))
        features = self.surroundings(self.from_sixteenth(sixteenth))
        for block in self.context:
            features = features + block(features)
        overlay = functional.interpolate(self.overlay(features), scale_factor=8.0)
        features = self.at_eighth(self.deeper[0](self.from_eighth(eighth) + doubled(features)))
        fine = self.from_quarter(quarter) + self.detail_at_quarter(detail) + doubled(features)
        return torch.cat([self.head(self.deeper[1](fine)), overlay], 1)
