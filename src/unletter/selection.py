"""Choosing which of an image's text goes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from unletter.errors import ImageError, UsageError
from unletter.imaging.regions import Box, Region, covered_share, region_mask, share_inside

TOUCHED, SPARED = 0.03, 0.6


def parse_box(text: str) -> Box:
    try:
        return Box(*map(int, text.split(",")))
    except (ValueError, TypeError):
        raise UsageError(f"a region is X1,Y1,X2,Y2 in whole pixels, not {text!r}") from None


@dataclass(frozen=True)
class Selection:
    """By default all text goes. Coordinates are pixels of the image as it is shown, upright."""

    boxes: Sequence[tuple[int, int, int, int]] = ()
    """Erase only inside these: left, top, right, bottom."""
    mask: np.ndarray | None = None
    """(H, W), set on what must go, found by a detector or not. Only it and `boxes` may change."""
    only: str | None = None
    """Erase only the lines in which this regular expression is found."""
    keep: str | None = None
    """Leave the lines in which this regular expression is found."""

    spare: Sequence[Region] = ()
    """Leave these, as `Eraser.find` gave them."""
    brush: np.ndarray | None = None
    """A mask of more to fill in, besides the text that is found. It is stretched to the image."""

    def __post_init__(self) -> None:
        for pattern in filter(None, (self.only, self.keep)):
            try:
                re.compile(pattern)
            except re.error as error:
                raise UsageError(f"{pattern!r} is not a regular expression: {error}") from error
        for box in self.boxes:
            if len(box) != 4 or box[0] >= box[2] or box[1] >= box[3]:
                raise UsageError(
                    f"a region is X1,Y1,X2,Y2 with X1 < X2 and Y1 < Y2, not {tuple(box)}"
                )

    @property
    def needs_text(self) -> bool:
        return self.only is not None or self.keep is not None

    def marked(self, frame: Box) -> np.ndarray | None:
        """`mask` as uint8."""
        if self.mask is None:
            return None
        if self.mask.shape != (frame.height, frame.width):
            size = "×".join(map(str, self.mask.shape[::-1]))
            raise ImageError(f"the mask is {size}, but the image is {frame.width}×{frame.height}")
        return (self.mask > 0) * np.uint8(255)

    def brushed(self, frame: Box) -> np.ndarray | None:
        if self.brush is None:
            return None
        return cv2.resize(
            (self.brush > 0) * np.uint8(255), frame[2:], interpolation=cv2.INTER_NEAREST
        )

    def area(self, frame: Box) -> np.ndarray | None:
        """Where the image may change, as (H, W) uint8; None for everywhere."""
        area = self.marked(frame)
        for box in (Box(*box).within(frame) for box in self.boxes):
            area = np.zeros((frame.height, frame.width), np.uint8) if area is None else area
            area[box.slices] = 255
        if self.boxes and self.mask is None and area is not None and not area.any():
            raise ImageError(
                f"the region lies outside the image, which is {frame.width}×{frame.height}"
            )
        return area

    def wants(self, region: Region, area: np.ndarray | None) -> bool:
        text = region.text or ""
        return (
            (area is None or covered_share(region, area) > TOUCHED)
            and (self.only is None or bool(re.search(self.only, text)))
            and not (self.keep is not None and re.search(self.keep, text))
            and share_inside(region, self.spare) <= SPARED
        )


def unexplained_marks(marked: np.ndarray, found: Sequence[Region]) -> list[Region]:
    """The parts of a mask that lie mostly away from any text that was found."""
    grown = (part for region in found for part in region.grown(0.5 * region.thickness))
    explained = region_mask(grown, Box.of(marked))
    contours, _ = cv2.findContours(marked, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    parts = (
        Region(c[:, 0].astype(np.float32) if len(c) > 2 else Box.around(c[:, 0]).grown(1).corners())
        for c in contours
    )
    return [part for part in parts if covered_share(part, explained) < 0.6]
