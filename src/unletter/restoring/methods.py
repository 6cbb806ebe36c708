"""The ways to make the text in given regions go away."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from pkgutil import resolve_name
from typing import Protocol

import cv2
import numpy as np

from unletter.errors import UsageError
from unletter.imaging.patches import REACH, Patch, patches
from unletter.imaging.pixels import as_bytes, blurred, dilated, resized, scaled
from unletter.imaging.regions import Box, Region, region_mask
from unletter.models.presets import LATENT_CHANNELS, Role
from unletter.models.session import Model
from unletter.restoring import Method
from unletter.restoring.work import Work

ROLES: dict[Method, Role] = {"erase": "eraser", "inpaint": "inpainter"}
MASKOUT_GREY = 128
MAX_TEMPERATURE = 0.6
HOLE_MARGIN = 3  # in a patch's pixels: detectors clip outlines and the tips of letters


class Remover(Protocol):
    def remove(self, work: Work, regions: Sequence[Region], whole: bool) -> None:
        """`whole` asks for all of each region to be replaced, and not only its strokes."""


def _views(work: Work, regions: Sequence[Region]) -> Iterator[tuple[Patch, np.ndarray, np.ndarray]]:
    """Each patch, the image that it is to see, and its mask of all the text that is still there.

    Patches of one scale see the same image, so none meets letters that another has half erased.
    Finer ones see larger text gone, or they would take its thick strokes for the ground.
    """
    standing = dict.fromkeys([*regions, *work.kept])
    for _, group in groupby(patches(regions, Box.of(work.image)), lambda patch: patch.scale):
        source, present = work.image.copy(), list(standing)
        for patch in group:
            yield patch, source, patch.mask(present)
            for region in patch.regions:
                standing.pop(region, None)


class StrokeEraser:
    """The compact network."""

    def __init__(self, model: Model, seed: int):
        self.model = model

    def remove(self, work: Work, regions: Sequence[Region], whole: bool) -> None:
        for patch, source, text in _views(work, regions):
            own = patch.mask(patch.regions)
            # Other lines are hidden, not offered as regions: the network would gather their ground
            # too, and the colour of a neighbour's panel would run into this fill.
            others = text & ~own
            forced = others | work.hole(patch, own, HOLE_MARGIN - 1) if whole else others
            fill, hole, *_ = self.model.run(patch.crop(source), region=own, forced=forced)
            half = REACH // 2 - 1  # twice by half is cheaper than once
            reach = cv2.blur(dilated(dilated(own, half), half), (3, 3)) & ~others
            work.paste(source, patch, fill, hole[..., 0] * reach / np.float32(255))


class WholeImageEraser:
    """EraseNet. It sees the image at the size that it was trained on; Eq. 10 takes the regions."""

    def __init__(self, model: Model, seed: int):
        self.model = model

    def remove(self, work: Work, regions: Sequence[Region], whole: bool) -> None:
        frame = Box.of(work.image)
        shrink = min(1, (np.prod(self.model.description.sample_size) / frame.area) ** 0.5)
        (fill,) = self.model.run(scaled(work.image, shrink))
        grown = (part for region in regions for part in region.grown(0.1 * region.thickness))
        alpha = region_mask([*regions, *grown], frame) * np.float32(1 / 255)
        work.blend(frame, resized(as_bytes(fill * 255), frame.width, frame.height), alpha)


class Inpainter:
    """Detect-then-inpaint: the regions are cut out and painted anew.

    Seed 0 gives the likeliest fill, and every other seed a random one.
    """

    def __init__(self, model: Model, seed: int):
        self.model, self._seed = model, seed

    def _temperature(self, image: np.ndarray, hole: np.ndarray) -> float:
        """A random fill varies as much as the ground around it does, so a clear sky stays clear."""
        if not self._seed:
            return 0.0
        around = dilated(hole, 12) & ~dilated(hole, 4)
        roughness = max(cv2.mean(cv2.absdiff(image, blurred(image, 2)), around))
        return min(MAX_TEMPERATURE, roughness / 10)

    def fill(self, image: np.ndarray, hole: np.ndarray) -> np.ndarray:
        """(H, W, 3) float32, 0 to 1, valid where the uint8 `hole` is 255."""
        height, width = self.model.padded_size(image)
        noise = np.random.default_rng(self._seed).standard_normal(
            (1, LATENT_CHANNELS, height // 8, width // 8), np.float32
        )
        return self.model.run(image, hole=hole, noise=noise * self._temperature(image, hole))[0]

    def remove(self, work: Work, regions: Sequence[Region], whole: bool) -> None:
        for patch, source, text in _views(work, regions):
            fill = self.fill(patch.crop(source), work.hole(patch, text, HOLE_MARGIN))
            own = dilated(patch.mask(patch.regions), HOLE_MARGIN)
            work.paste(source, patch, fill, own / np.float32(255))


class Obscurer:
    """That paper's baselines: blur each region as strongly as its size needs, or paint it grey."""

    def __init__(self, blur: bool):
        self._blur = blur

    def remove(self, work: Work, regions: Sequence[Region], whole: bool) -> None:
        for patch in patches(regions, Box.of(work.image)):
            crop, core = patch.crop(work.image), patch.core
            fill = blurred(crop, 12) if self._blur else np.full_like(crop, MASKOUT_GREY)
            hole = patch.enlarged(dilated(patch.mask(patch.regions), HOLE_MARGIN - 1), core)
            work.blend(core, patch.enlarged(fill, core), (hole > 0).astype(np.float32))


def remover(method: Method, model: Path | None, seed: int, threads: int) -> Remover:
    if role := ROLES.get(method):
        network = Model(role, model, threads)
        return resolve_name(str(network.description.kind.remover))(network, seed)
    if model:
        raise UsageError(f"the {method} method uses no model")
    return Obscurer(blur=method == "blur")
