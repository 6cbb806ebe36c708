"""What is learnt of an image once: its lines of text, and the places where new text can go."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from unletter.datasets.annotations import ILLEGIBLE
from unletter.imaging.pixels import dilated, resized, scaled
from unletter.imaging.regions import Box, Region, region_mask, upright_crop
from unletter.models.session import Model
from unletter_synth.material.cutouts import mser_strokes, rough_strokes, text_and_ground_colours
from unletter_synth.material.lifting import Lifted, lifted
from unletter_synth.rendering.colours import contrast

MIN_CUTOUT_HEIGHT = 20
MAX_CUTOUT_HEIGHT = 112
PLACES = 256
CELL = 8


@dataclass(frozen=True, eq=False)
class Line:
    region: Region
    text_colour: np.ndarray
    ground_colour: np.ndarray
    cutout: np.ndarray | None
    """(H, W, 4) uint8: the upright line, with its strokes in the alpha channel."""
    lifted: Lifted | None = None

    @property
    def vertical(self) -> bool:
        return self.region.box.height > 2 * self.region.box.width

    @property
    def content(self) -> str:
        return "" if self.region.text in (None, ILLEGIBLE) else str(self.region.text)


@dataclass(frozen=True, eq=False)
class Study:
    image: np.ndarray
    """(H, W, 3) uint8 RGB."""
    lines: list[Line]
    blank_places: np.ndarray
    """(N, 2) points, x then y, clear of text; calm parts of the image have more of them."""
    state: np.ndarray
    """What the policy sees."""
    path: Path = Path()

    @cached_property
    def real_text_mask(self) -> np.ndarray:
        return real_text_mask([line.region for line in self.lines], self.image)

    @cached_property
    def replicable(self) -> list[Line]:
        return [line for line in self.lines if line.cutout is not None]

    @cached_property
    def liftable(self) -> list[Line]:
        return [line for line in self.lines if line.lifted]


def real_text_mask(regions: Sequence[Region], image: np.ndarray) -> np.ndarray:
    """With a margin, because outlines and shadows reach past a detector's box."""
    grown = (part for region in regions for part in region.grown(2 + 0.1 * region.thickness))
    return region_mask([*regions, *grown], Box.of(image))


def study_line(image: np.ndarray, region: Region, cut: bool) -> Line:
    crop = upright_crop(image, region)
    crop = scaled(crop, min(1, MAX_CUTOUT_HEIGHT / min(crop.shape[:2])))
    rough = rough_strokes(crop)
    strokes = None
    if cut and region.thickness > MIN_CUTOUT_HEIGHT and region.text != ILLEGIBLE:
        strokes = mser_strokes(crop, rough)
    cutout = None if strokes is None else np.dstack([crop, strokes])
    return Line(region, *text_and_ground_colours(crop, rough), cutout)


def _busyness(image: np.ndarray) -> np.ndarray:
    """For each cell, how strongly brightness changes in and around it."""
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    edges = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    return cv2.blur(scaled(edges, 1 / CELL).astype(np.float32), (7, 3))


def blank_places(busy: np.ndarray, text: np.ndarray) -> np.ndarray:
    free = dilated(resized(text, *busy.shape[::-1]), 2) == 0
    weights = (free / (busy + 12.0)).ravel().astype(np.float64)
    if not weights.any():
        return np.zeros((0, 2), np.float32)
    cells = np.random.default_rng(0).choice(len(weights), PLACES, p=weights / weights.sum())
    rows, columns = np.divmod(cells, busy.shape[1])
    return (np.stack([columns, rows], 1) * CELL + CELL / 2).astype(np.float32)


def statistics(image: np.ndarray, busy: np.ndarray, lines: list[Line]) -> np.ndarray:
    """Sixteen numbers, each about -1 to 1, on the look of the image's ground and text."""
    mean, deviation = cv2.meanStdDev(image)
    ground = [
        *(mean.ravel() / 128 - 1),
        deviation.mean() / 64 - 1,
        busy.mean() / 24 - 1,
    ]
    text = np.zeros(10)
    if lines:
        text = np.mean(
            [
                [
                    *(line.text_colour / 128 - 1),
                    *(line.ground_colour / 128 - 1),
                    contrast(line.text_colour, line.ground_colour) / 128 - 1,
                    np.log2(line.region.thickness / 32) / 2,
                    line.vertical,
                    0 if line.cutout is None else line.cutout[..., 3].mean() / 128,
                ]
                for line in lines
            ],
            axis=0,
        )
    return np.array([*ground, *text, bool(lines)], np.float32)


def study_image(
    image: np.ndarray, regions: Sequence[Region], cut: bool = True, eraser: Model | None = None
) -> Study:
    """`cut` is False where nothing will be replicated. Lines are lifted if there is an `eraser`."""
    inside = [region for region in regions if region.box.within(Box.of(image)).area]
    lines = [study_line(image, region, cut) for region in inside]
    if eraser:
        text = region_mask(inside, Box.of(image))
        lines = [replace(line, lifted=lifted(image, text, line.region, eraser)) for line in lines]
    busy = _busyness(image)
    places = blank_places(busy, real_text_mask(inside, image))
    return Study(image, lines, places, statistics(image, busy, lines))
