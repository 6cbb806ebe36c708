"""The ways to make the text in given regions go away."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

import cv2
import numpy as np

from unletter.batches import LATENT_CHANNELS
from unletter.errors import UsageError
from unletter.grain import grain_for
from unletter.models import Model, shipped
from unletter.patches import REACH, Patch, patches
from unletter.pixels import as_bytes, blended, blurred, dilated, resized, scaled
from unletter.plain_ground import flatten
from unletter.regions import Box, Region, region_mask

Method = Literal["erase", "inpaint", "blur", "maskout"]
MASKOUT_GREY = 128
HOLE_MARGIN = 3  # in a patch's pixels: detectors clip outlines and the tips of letters


@dataclass
class Work:
    """An image being erased. `image` is (H, W, 3) uint8 RGB, and the masks are (H, W) uint8."""

    image: np.ndarray
    mask: np.ndarray
    """255 where something has been filled in."""
    allowed: np.ndarray | None = None
    """If given, pixels where it is 0 never change."""
    kept: Sequence[Region] = ()
    """Text that stays. It is no ground to fill from, though."""

    def blend(self, box: Box, fill: np.ndarray, alpha: np.ndarray) -> None:
        if self.allowed is not None:
            alpha = alpha * (self.allowed[box.slices] > 0)
        self.image[box.slices] = blended(self.image[box.slices], fill, alpha)
        self.mask[box.slices] |= (alpha > 0) * np.uint8(255)

    def paste(self, source: np.ndarray, patch: Patch, fill: np.ndarray, alpha: np.ndarray) -> None:
        """Lay a network's `fill` (0 to 1) on the image through `alpha`, both patch-sized."""
        # Enlarging softens the mask's edge; doubling moves that softness outside the strokes.
        alpha = (
            patch.enlarged(alpha) if patch.scale == 1 else np.minimum(1, 2 * patch.enlarged(alpha))
        )
        large = patch.enlarged(fill * 255)
        grain = grain_for(source[patch.window.slices], alpha > 0, max(0.8, 0.6 / patch.scale))
        if grain is not None:
            large += grain[..., None]
        self.blend(patch.core, as_bytes(large[patch.core_in_window]), alpha[patch.core_in_window])
        if grain is None:
            self._flatten(patch, alpha > 0.5)

    def _flatten(self, patch: Patch, filled: np.ndarray) -> None:
        for region in patch.regions:
            box = region.box.grown(round(REACH / patch.scale)).within(patch.core)
            if box.area:
                ground, local = (
                    self.image[box.slices].copy(),
                    box.moved(-patch.window.left, -patch.window.top),
                )
                changed = flatten(
                    ground, filled[local.slices].astype(np.uint8), round(2 / patch.scale)
                )
                if changed is not None:
                    self.blend(box, ground, changed * np.float32(1 / 255))


class Remover(Protocol):
    def remove(self, work: Work, regions: Sequence[Region], whole: bool) -> None:
        """`whole` asks for all of each region to be replaced, and not only its strokes."""


class StrokeEraser:
    """The compact network."""

    def __init__(self, model: Model):
        self.model = model

    def remove(self, work: Work, regions: Sequence[Region], whole: bool) -> None:
        source = work.image.copy()  # every patch sees whole letters, not what another has left
        for patch in patches(regions, Box.of(source)):
            own = patch.mask(patch.regions)
            forced = dilated(own, HOLE_MARGIN - 1) if whole else np.zeros_like(own)
            fill, hole = self.model.run(
                patch.crop(source), region=patch.mask([*regions, *work.kept]), forced=forced
            )
            reach = cv2.blur(dilated(own, REACH - 2) * np.float32(1 / 255), (3, 3))
            work.paste(source, patch, fill, hole[..., 0] * reach)


class WholeImageEraser:
    """EraseNet. It sees the image at the size that it was trained on; Eq. 10 takes the regions."""

    def __init__(self, model: Model):
        self.model = model

    def remove(self, work: Work, regions: Sequence[Region], whole: bool) -> None:
        frame = Box.of(work.image)
        shrink = min(1, (np.prod(self.model.description.sample_size) / frame.area) ** 0.5)
        (fill,) = self.model.run(scaled(work.image, shrink))
        grown = (part for region in regions for part in region.grown(0.1 * region.thickness))
        alpha = region_mask([*regions, *grown], frame) * np.float32(1 / 255)
        work.blend(frame, resized(as_bytes(fill * 255), frame.width, frame.height), alpha)


class Inpainter:
    """Detect-then-inpaint: the regions are cut out and painted anew. The seed picks the fill."""

    def __init__(self, model: Model, seed: int):
        self.model, self._seed = model, seed

    def fill(self, image: np.ndarray, hole: np.ndarray) -> np.ndarray:
        """(H, W, 3) float32, 0 to 1, valid where the uint8 `hole` is 255."""
        height, width = self.model.padded_size(image)
        noise = np.random.default_rng(self._seed).standard_normal(
            (1, LATENT_CHANNELS, height // 8, width // 8), np.float32
        )
        return self.model.run(image, hole=hole, noise=noise)[0]

    def remove(self, work: Work, regions: Sequence[Region], whole: bool) -> None:
        source = work.image.copy()
        for patch in patches(regions, Box.of(source)):
            fill = self.fill(
                patch.crop(source), dilated(patch.mask([*regions, *work.kept]), HOLE_MARGIN)
            )
            work.paste(
                source,
                patch,
                fill,
                dilated(patch.mask(patch.regions), HOLE_MARGIN) * np.float32(1 / 255),
            )


class Obscurer:
    """That paper's baselines: blur each region as strongly as its size needs, or paint it grey."""

    def __init__(self, blur: bool):
        self._blur = blur

    def remove(self, work: Work, regions: Sequence[Region], whole: bool) -> None:
        for patch in patches(regions, Box.of(work.image)):
            crop, core = patch.crop(work.image), patch.core_in_window
            fill = blurred(crop, 12) if self._blur else np.full_like(crop, MASKOUT_GREY)
            hole = patch.enlarged(dilated(patch.mask(patch.regions), HOLE_MARGIN - 1))
            work.blend(patch.core, patch.enlarged(fill)[core], (hole[core] > 0).astype(np.float32))


def remover(method: Method, model: Path | None, seed: int, threads: int = 0) -> Remover:
    if method == "inpaint":
        return Inpainter(Model(model or shipped("inpainter"), ("inpainter",), threads), seed)
    if method == "erase":
        network = Model(model or shipped("default"), ("default", "paper"), threads)
        return (
            WholeImageEraser(network)
            if network.description.preset == "paper"
            else StrokeEraser(network)
        )
    if model:
        raise UsageError(f"the {method} method uses no model")
    return Obscurer(blur=method == "blur")
