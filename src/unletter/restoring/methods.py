"""The ways to make the text in given regions go away."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import batched, chain, groupby
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple, Protocol

import cv2
import numpy as np

from unletter.errors import UsageError
from unletter.imaging.patches import REACH, Patch, patches
from unletter.imaging.pixels import as_bytes, blurred, dilated, resized, scaled
from unletter.imaging.regions import Box, Region, covered_share, region_mask, tiles
from unletter.models.presets import LATENT_CHANNELS, Role
from unletter.models.session import Model
from unletter.restoring import Method
from unletter.restoring.showing import lost_detail
from unletter.restoring.strokes import hairlines, missed_strokes
from unletter.restoring.work import Work
from unletter.runtime.threads import side_by_side

ROLES: dict[Method, Role] = {"erase": "eraser", "inpaint": "inpainter"}
PASTED_AT_ONCE = 1400  # pixels each way; bounds the memory that very large text takes
LEAST_INK = 0.04  # the mean opacity within a line
MASKOUT_GREY = 128
MAX_TEMPERATURE = 0.6
HOLE_MARGIN = 3  # in a patch's pixels: detectors clip outlines and the tips of letters


class Remover(Protocol):
    def take_ink_off(
        self, work: Work, regions: Sequence[Region], marks: np.ndarray | None = None
    ) -> None:
        """Take the ink off, and lay a first fill in its place.

        `marks` is a mask of what must go whatever it shows; the regions are then its outlines.
        """

    def identity(self) -> str:
        """Differs between two whose results may differ."""


class NetworkRemover:
    def __init__(self, model: Model, seed: int):
        self.model, self._seed = model, seed

    def identity(self) -> str:
        return f"{self.model.digest()} {self._seed}"


def _lay(
    work: Work,
    patch: Patch,
    fill: np.ndarray,
    cover: np.ndarray,
    opacity: np.ndarray,
    source: np.ndarray | None = None,
) -> None:
    """A network's `fill` (0 to 1), through `cover`. These and the opacity are patch-sized.

    `source` is the whole image that the network saw.
    """
    # Enlarging softens the mask's edge; doubling moves that softness outside the strokes.
    cover, levels = cover * (1 if patch.scale == 1 else 2), fill * 255
    for tile in tiles(patch.touched(cover), PASTED_AT_ONCE):
        large, ground = np.minimum(1, patch.enlarged(cover, tile)), patch.enlarged(levels, tile)
        hidden = patch.enlarged(opacity, tile) * large
        if source is not None:
            ground += lost_detail(source[tile.slices], ground, large, hidden)
        work.blend(tile, ground, large)
        work.ink[tile.slices] |= cv2.compare(large, 0.3, cv2.CMP_GT)
        work.guessed[tile.slices] = cv2.max(work.guessed[tile.slices], as_bytes(hidden * 255))


def _hole(patch: Patch, outlines: np.ndarray, marks: np.ndarray | None) -> np.ndarray:
    if marks is None:
        return dilated(outlines, HOLE_MARGIN)
    return cv2.compare(patch.crop(marks), 0, cv2.CMP_GT)


class View(NamedTuple):
    patch: Patch
    source: np.ndarray
    """The image that it is to see."""
    text: np.ndarray
    """Its mask of all the text that is still there."""


def _views(work: Work, regions: Sequence[Region]) -> Iterator[list[View]]:
    """Two at a time, that do not depend on each other.

    Patches of one scale see the same image, so none meets letters that another has half erased.
    Finer ones see larger text gone, or they would take its thick strokes for the ground.
    """
    standing = dict.fromkeys([*regions, *work.kept])
    for _, group in groupby(patches(regions, Box.of(work.image)), lambda patch: patch.scale):
        source, present = work.image.copy(), list(standing)
        for pair in batched(group, 2, strict=False):
            yield [View(patch, source, patch.mask(present)) for patch in pair]
            for region in (region for patch in pair for region in patch.regions):
                standing.pop(region, None)


class StrokeEraser(NetworkRemover):
    """The compact network."""

    def _run(self, crop: np.ndarray, own: np.ndarray, forced: np.ndarray) -> list[np.ndarray]:
        """The fill, the mask to blend it through, and the ink's opacity."""
        fill, hole, *matte = self.model.run(crop, region=own, forced=forced)
        # Models of format version 1 take all ink for opaque.
        opacity = np.maximum((matte or [hole])[0][..., 0], forced / np.float32(255))
        return [fill, hole[..., 0], opacity]

    def take_ink_off(
        self, work: Work, regions: Sequence[Region], marks: np.ndarray | None = None
    ) -> None:
        self._erase(work, regions, marks)
        # In a patch, the colours of the largest text decide what is ink.
        passed_over = [r for r in regions if covered_share(r, work.guessed) < LEAST_INK]
        if len(passed_over) < len(regions):
            self._erase(work, passed_over, None)

    def _erased(self, view: View, marks: np.ndarray | None) -> list[np.ndarray]:
        """As `_run`."""
        patch, source, text = view
        own = patch.mask(patch.regions)
        # Other lines are hidden, not offered as regions: the network would gather their ground
        # too, and the colour of a neighbour's panel would run into this fill.
        others = text & ~own
        forced = others if marks is None else others | _hole(patch, own, marks)
        fill, hole, opacity = self._run(crop := patch.crop(source), own, forced)
        seen = crop, fill * 255, hole, opacity * (forced == 0)
        if (missed := missed_strokes(*seen) | hairlines(*seen, own)).any():
            # They are no region of their own, beside which more ink is to be sought.
            fill, again, opacity = self._run(crop, own | missed, forced | missed)
            hole = cv2.min(again, cv2.max(hole, dilated(missed, 2) / np.float32(255)))
        half = REACH // 2 - 1  # twice by half is cheaper than once
        reach = cv2.blur(dilated(dilated(own, half), half), (3, 3)) & ~others
        return [fill, hole * reach / np.float32(255), opacity]

    def _erase(self, work: Work, regions: Sequence[Region], marks: np.ndarray | None) -> None:
        for views in _views(work, regions):
            works = [partial(self._erased, view, marks) for view in views]
            erased = side_by_side(works, self.model.threads)
            for (patch, source, _), (fill, cover, opacity) in zip(views, erased, strict=True):
                _lay(work, patch, fill, cover, opacity, source)


class WholeImageEraser(NetworkRemover):
    """EraseNet. It sees the image at the size that it was trained on; Eq. 10 takes the regions."""

    def take_ink_off(
        self, work: Work, regions: Sequence[Region], marks: np.ndarray | None = None
    ) -> None:
        frame = Box.of(work.image)
        shrink = min(1, (np.prod(self.model.description.sample_size) / frame.area) ** 0.5)
        (fill,) = self.model.run(scaled(work.image, shrink))
        grown = (part for region in regions for part in region.grown(0.1 * region.thickness))
        alpha = region_mask([*regions, *grown], frame) * np.float32(1 / 255)
        work.blend(frame, resized(fill * 255, frame.width, frame.height), alpha)


class Inpainter(NetworkRemover):
    """Detect-then-inpaint: the regions are cut out and painted anew.

    Seed 0 gives the likeliest fill, and every other seed a random one.
    """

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

    def take_ink_off(
        self, work: Work, regions: Sequence[Region], marks: np.ndarray | None = None
    ) -> None:
        for patch, source, text in chain.from_iterable(_views(work, regions)):
            fill = self.fill(patch.crop(source), _hole(patch, text, marks))
            own = _hole(patch, patch.mask(patch.regions), marks) / np.float32(255)
            _lay(work, patch, fill, own, np.ones_like(own))


class Obscurer:
    """That paper's baselines: blur each region as strongly as its size needs, or paint it grey."""

    def __init__(self, blur: bool):
        self._blur = blur

    def identity(self) -> str:
        return ""

    def take_ink_off(
        self, work: Work, regions: Sequence[Region], marks: np.ndarray | None = None
    ) -> None:
        for patch in patches(regions, Box.of(work.image)):
            crop, core = patch.crop(work.image), patch.core
            fill = blurred(crop, 12) if self._blur else np.full_like(crop, MASKOUT_GREY)
            hole = patch.enlarged(dilated(patch.mask(patch.regions), HOLE_MARGIN - 1), core)
            work.blend(
                core, patch.enlarged(fill, core).astype(np.float32), (hole > 0).astype(np.float32)
            )


def remover(method: Method, model: Path | None, seed: int, threads: int) -> Remover:
    if role := ROLES.get(method):
        network = Model(role, model, threads)
        return resolve_name(str(network.description.kind.remover))(network, seed)
    if model:
        raise UsageError(f"the {method} method uses no model")
    return Obscurer(blur=method == "blur")
