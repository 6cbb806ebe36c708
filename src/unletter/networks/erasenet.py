"""EraseNet (Liu et al., 2020) at its published size. H and W are multiples of 32."""

import torch
from torch import Tensor, nn
from torch.nn.utils.parametrizations import spectral_norm

from unletter.networks.erasure import Erasure


def conv(
    inputs: int, outputs: int, kernel: int = 3, stride: int = 1, dilation: int = 1
) -> nn.Sequential:
    layer = nn.Conv2d(inputs, outputs, kernel, stride, dilation * (kernel - 1) // 2, dilation)
    return nn.Sequential(spectral_norm(layer), nn.LeakyReLU(0.2))


def upsampling(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Upsample(scale_factor=2), *conv(inputs, outputs))


def lateral(width: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(width, width, 1),
        nn.Conv2d(width, 2 * width, 3, padding=1),
        nn.Conv2d(2 * width, 2 * width, 3, padding=1),
        nn.Conv2d(2 * width, width, 1),
    )


def joined(*maps: Tensor) -> Tensor:
    return torch.cat(maps, 1)


class Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int):
        super().__init__()
        stride = 1 if inputs == outputs else 2
        self.body = nn.Sequential(
            nn.Conv2d(inputs, inputs, 3, stride, 1), nn.ReLU(), nn.Conv2d(inputs, outputs, 3, 1, 1)
        )
        self.skip = nn.Identity() if stride == 1 else nn.Conv2d(inputs, outputs, 1, stride)
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, features: Tensor) -> Tensor:
        return self.norm(self.body(features) + self.skip(features)).relu()


class Refiner(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.to_half = nn.Sequential(conv(3, 32, 5), conv(32, 64, 4, 2), conv(64, 64))
        self.to_quarter = nn.Sequential(conv(64, 128, 4, 2), conv(128, 128), conv(128, 128))
        self.context = nn.Sequential(*(conv(128, 128, dilation=d) for d in (2, 4, 8, 16, 1, 1)))
        self.skips = nn.ModuleList(nn.Conv2d(width, width, 1) for width in (32, 64))
        self.from_quarter = nn.Sequential(upsampling(128 + 128 + 64, 64), conv(64, 64))
        self.from_half = nn.Sequential(
            upsampling(64 + 64 + 32, 32), conv(32, 16), nn.Conv2d(16, 3, 3, padding=1)
        )

    def forward(self, coarse: Tensor, encoder_half: Tensor, encoder_quarter: Tensor) -> Tensor:
        half = self.to_half(coarse)
        quarter = self.to_quarter(half)
        features = self.from_quarter(
            joined(self.context(quarter), quarter, self.skips[1](encoder_quarter))
        )
        return self.from_half(joined(features, half, self.skips[0](encoder_half)))


class EraseNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.ModuleList(
            [
                nn.Sequential(conv(3, 32, 4, 2), conv(32, 32)),
                nn.Sequential(conv(32, 64, 4, 2), Residual(64, 64), Residual(64, 64)),
                nn.Sequential(Residual(64, 128), Residual(128, 128)),
                nn.Sequential(Residual(128, 256), Residual(256, 256)),
                nn.Sequential(Residual(256, 512), Residual(512, 512), conv(512, 512, 1)),
            ]
        )
        widths = (256, 128, 64, 32)
        self.laterals = nn.ModuleList(map(lateral, widths))
        self.decoder = nn.ModuleList(map(upsampling, (512, 512, 256, 128), widths, strict=True))
        self.coarse_heads = nn.ModuleList(
            [
                nn.Sequential(nn.Upsample(scale_factor=2), nn.Conv2d(64, 3, 3, padding=1)),
                nn.Conv2d(64, 3, 1),
                nn.Conv2d(128, 3, 1),
            ]
        )
        self.mask_decoder = nn.ModuleList(
            nn.Sequential(upsampling(2 * width, width), conv(width, width // 2))
            for width in widths[:3]
        )
        self.mask_head = nn.Sequential(upsampling(64, 32), nn.Conv2d(32, 1, 1))
        self.refiner = Refiner()

    def erase(
        self, image: Tensor, region: Tensor | None = None, forced: Tensor | None = None
    ) -> Erasure:
        """EraseNet finds text by itself, so it does not look at the two masks."""
        maps = [image * 2 - 1]
        for stage in self.encoder:
            maps.append(stage(maps[-1]))
        _, half, quarter, eighth, sixteenth, features = maps
        skips = (sixteenth, eighth, quarter, half)
        decoded = []
        for up, side, skip in zip(self.decoder, self.laterals, skips, strict=True):
            features = joined(up(features), side(skip))
            decoded.append(features)
        coarse = [head(decoded[-1 - max(0, i - 1)]) for i, head in enumerate(self.coarse_heads)]

        mask = sixteenth
        for up, skip in zip(self.mask_decoder, skips, strict=False):
            mask = up(joined(mask, skip))
        logits = self.mask_head(joined(mask, half))
        refined = self.refiner(coarse[0], half, quarter)
        return Erasure(
            refined.float() / 2 + 0.5,
            [c.float() / 2 + 0.5 for c in coarse],
            logits.float(),
            sixteenth,
        )

    def forward(self, image: Tensor) -> Tensor:
        return self.erase(image).refined
