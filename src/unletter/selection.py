"""Choosing which of an image's text goes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from unletter.errors import ImageError, UsageError
from unletter.finding.line import Line
from unletter.finding.patterns import compiled, matches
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
    overlay: bool = False
    """Erase only text that was laid over the picture, and not print on things in it."""
    spared_boxes: Sequence[tuple[int, int, int, int]] = ()
    """Change nothing inside these."""

    def __post_init__(self) -> None:
        for pattern in filter(None, (self.only, self.keep)):
            compiled(pattern)
        for box in (*self.boxes, *self.spared_boxes):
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

    def _spared(self, frame: Box) -> np.ndarray:
        return region_mask((Region(Box(*box).corners()) for box in self.spared_boxes), frame)

    def divided(self, lines: Sequence[Line], frame: Box) -> tuple[list[Line], list[Line]]:
        """Those that go, and those that stay."""
        area = self.area(frame)
        if self.spared_boxes:
            area = ~self._spared(frame) if area is None else area & ~self._spared(frame)

        def goes(line: Line) -> bool:
            return (
                (area is None or covered_share(line, area) > TOUCHED)
                and (self.only is None or matches(self.only, line.text or ""))
                and not (self.keep is not None and matches(self.keep, line.text or ""))
                and not (self.overlay and line.kind == "scene")
                and share_inside(line, self.spare) <= SPARED
            )

        going = {line: goes(line) for line in lines}
        return [line for line in lines if going[line]], [line for line in lines if not going[line]]

    def changeable(
        self, frame: Box, erased: Sequence[Line], kept: Sequence[Line]
    ) -> np.ndarray | None:
        """`area`, less what is spared and the text that is kept."""
        area = self.area(frame)
        if not (kept or self.spared_boxes):
            return area
        # The tips of letters reach past an outline, but not into another line's.
        tips = region_mask((p for r in kept for p in r.grown(1 + 0.15 * r.thickness)), frame)
        held = tips & ~region_mask(erased, frame) | region_mask(kept, frame) | self._spared(frame)
        return ~held if area is None else area & ~held

    def marks(
        self, frame: Box, erased: Sequence[Line], changeable: np.ndarray | None
    ) -> Iterator[np.ndarray]:
        """Masks of what goes whole: what `mask` holds besides text, and then what was brushed."""
        if (marked := self.marked(frame)) is not None:
            yield marked & changeable & ~region_mask(erased, frame)
        if self.brush is not None:
            brushed = (self.brush > 0) * np.uint8(255)
            yield cv2.resize(brushed, frame[2:], interpolation=cv2.INTER_NEAREST)
