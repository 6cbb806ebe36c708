"""Where text is: polygons in pixel coordinates, and the masks drawn from them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, product
from typing import NamedTuple, Self

import cv2
import numpy as np
import pyclipper

SUBPIXELS = 16


class Box(NamedTuple):
    """An upright rectangle; `right` and `bottom` lie just outside it."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def grown(self, margin: int) -> Box:
        return Box(self.left - margin, self.top - margin, self.right + margin, self.bottom + margin)

    def moved(self, x: int, y: int) -> Box:
        return Box(self.left + x, self.top + y, self.right + x, self.bottom + y)

    def within(self, other: Box) -> Box:
        """The part that lies in `other`; without width or height if there is none."""
        left, top = max(self.left, other.left), max(self.top, other.top)
        right, bottom = min(self.right, other.right), min(self.bottom, other.bottom)
        return Box(left, top, max(left, right), max(top, bottom))

    @property
    def area(self) -> int:
        return self.width * self.height

    @classmethod
    def of(cls, image: np.ndarray) -> Box:
        return cls(0, 0, image.shape[1], image.shape[0])

    @classmethod
    def of_mask(cls, mask: np.ndarray) -> Box:
        """Around what is set in it."""
        left, top, width, height = cv2.boundingRect(mask)
        return cls(left, top, left + width, top + height)

    @classmethod
    def around(cls, points: np.ndarray) -> Box:
        left, top, width, height = cv2.boundingRect(np.asarray(points, np.float32))
        return cls(left, top, left + width, top + height)

    def corners(self) -> np.ndarray:
        x, y = [self.left, self.right - 1], [self.top, self.bottom - 1]
        return np.array([(x[0], y[0]), (x[1], y[0]), (x[1], y[1]), (x[0], y[1])], np.float32)


@dataclass(frozen=True, eq=False)
class Region:
    """One line or word of text."""

    polygon: np.ndarray
    """(N, 2) float32 points, x then y."""
    text: str | None = None
    """What it says, where that is known."""
    score: float = 1.0
    """How likely it is to be text, 0 to 1."""

    @cached_property
    def box(self) -> Box:
        return Box.around(self.polygon)

    @cached_property
    def area(self) -> float:
        return max(1.0, cv2.contourArea(self.polygon))

    @cached_property
    def thickness(self) -> float:
        """The text's height: the short side of a rectangle with the same area and perimeter.

        That holds for slanted and curved lines too.
        """
        area, half = self.area, cv2.arcLength(self.polygon, True) / 2
        slack = half**2 - 4 * area
        return max(1.0, float((half - slack**0.5) / 2 if slack > 0 else area**0.5))

    def mapped(
        self, scale: float | tuple[float, float], shift: tuple[float, float] = (0, 0)
    ) -> Self:
        """This region in the image resized by `scale`, and then moved by `shift`."""
        across, down = scale if isinstance(scale, tuple) else (scale, scale)
        moved = across / 2 - 0.5 + shift[0], down / 2 - 0.5 + shift[1]
        points = self.polygon * (across, down) + moved
        return replace(self, polygon=points.astype(np.float32))

    def grown(self, margin: float) -> list[Self]:
        """A negative margin shrinks it, which may leave several parts or none."""
        offset = pyclipper.PyclipperOffset(arc_tolerance=SUBPIXELS / 2)
        path = np.round(self.polygon * SUBPIXELS).astype(np.int64)
        offset.AddPath(path, pyclipper.JT_ROUND, pyclipper.ET_CLOSEDPOLYGON)
        parts = offset.Execute(margin * SUBPIXELS)
        return [replace(self, polygon=np.array(part, np.float32) / SUBPIXELS) for part in parts]


def bounding_box(regions: Iterable[Region]) -> Box:
    return Box.around(np.concatenate([region.polygon for region in regions]))


def region_mask(regions: Iterable[Region], window: Box) -> np.ndarray:
    """The part of the image in `window` as (H, W) uint8: 255 inside a region, 0 elsewhere."""
    mask = np.zeros((window.height, window.width), np.uint8)
    for region in regions:
        if region.box.within(window).area:
            points = np.round(region.polygon - window[:2]).astype(np.int32)
            cv2.fillPoly(mask, [points], 255)
    return mask


def mean_inside(region: Region, plane: np.ndarray) -> float:
    window = region.box.within(Box.of(plane))
    return cv2.mean(plane[window.slices], region_mask([region], window))[0] if window.area else 0.0


def covered_share(region: Region, mask: np.ndarray) -> float:
    """How much of the region lies where the image-sized `mask` is set."""
    return mean_inside(region, mask) / 255


def share_inside(region: Region, others: Iterable[Region]) -> float:
    """How much of the region lies in any of the others."""
    return (
        float(cv2.mean(region_mask(others, region.box), region_mask([region], region.box))[0]) / 255
    )


def outlines(mask: np.ndarray) -> list[Region]:
    """One for each blot of a uint8 mask."""
    contours = (
        c[:, 0] for c in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    )
    return [
        Region(c.astype(np.float32) if cv2.contourArea(c) > 4 else Box.around(c).grown(1).corners())
        for c in contours
    ]


def merged(boxes: Iterable[Box], frame: Box) -> list[Box]:
    """Within the frame, and each joined with those that it overlaps."""
    apart: list[Box] = []
    for box in (box.within(frame) for box in boxes):
        while met := [other for other in apart if other.within(box).area]:
            apart = [other for other in apart if other not in met]
            box = Box.around(np.concatenate([other.corners() for other in (box, *met)]))
        apart += [box] * bool(box.area)
    return apart


def neighbours(regions: Sequence[Region], reach: float) -> list[np.ndarray]:
    """For each, the indices of the others whose boxes come within `reach` of its thickness."""
    boxes = np.array([region.box for region in regions]).reshape(-1, 4)
    found = []
    for index, region in enumerate(regions):
        box = region.box.grown(round(reach * region.thickness))
        near = np.flatnonzero(((boxes[:, :2] < box[2:]) & (boxes[:, 2:] > box[:2])).all(1))
        found.append(near[near != index])
    return found


def upright_crop(image: np.ndarray, region: Region, margin: int = 0) -> np.ndarray:
    """The region's tightest rectangle, turned by at most 45° to stand upright."""
    centre, (width, height), degrees = cv2.minAreaRect(region.polygon)
    if abs(degrees) > 45:
        width, height, degrees = height, width, degrees - np.copysign(90, degrees)
    size = round(width) + 1 + 2 * margin, round(height) + 1 + 2 * margin
    turn = cv2.getRotationMatrix2D(centre, degrees, 1)
    turn[:, 2] += np.subtract(size, 1) / 2 - centre
    return cv2.warpAffine(image, turn, size, borderMode=cv2.BORDER_REPLICATE)


def tiles(area: Box, side: int) -> Iterator[Box]:
    """`area` cut into equal parts of at most `side` each way."""
    xs = np.linspace(area.left, area.right, -(-area.width // side) + 1).astype(int).tolist()
    ys = np.linspace(area.top, area.bottom, -(-area.height // side) + 1).astype(int).tolist()
    for (top, bottom), (left, right) in product(pairwise(ys), pairwise(xs)):
        yield Box(left, top, right, bottom)
