"""All that is found, read and decided about one line of text."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import cv2
import numpy as np

from unletter.imaging.regions import Region

Kind = Literal["overlay", "scene"]
READ = 0.6
"""Below this confidence a reading is a guess."""


class Reading(NamedTuple):
    text: str
    confidence: float
    corners: np.ndarray
    """(4, 2): the rectangle that was read, clockwise from the top left of the text as it reads."""
    places: np.ndarray
    """For each character, how far along that rectangle its middle lies, from 0 to 1."""
    chances: np.ndarray
    """The confidence in each."""
    figures: str
    """The text with a digit, `@`, `.` or `_` wherever the recogniser half saw one."""

    @property
    def distinct(self) -> int:
        """Letters and digits. A row of like things reads as `000` or `mmm`."""
        return len(set(filter(str.isalnum, self.text)))

    @property
    def direction(self) -> np.ndarray:
        """The unit vector along which it reads."""
        along = self.corners[1] - self.corners[0]
        return along / np.hypot(*along)

    def sure_letters(self) -> list[list[float]]:
        """The middle of each letter and digit that is no guess."""
        start, end = self.corners[[0, 3]].mean(0), self.corners[[1, 2]].mean(0)
        is_sure = np.array([*map(str.isalnum, self.text)], bool) & (self.chances >= READ)
        return (start + np.outer(self.places[is_sure], end - start)).tolist()

    def part(self, start: int, end: int) -> Reading:
        """Of those characters. The rectangle ends halfway to the next ones."""
        edges = np.r_[0, (self.places[1:] + self.places[:-1]) / 2, 1].clip(0, 1)
        first, last = edges[start], max(edges[end], edges[start] + 1e-3)
        left, along = self.corners[[0, 0, 3, 3]], self.corners[1] - self.corners[0]
        corners = (left + np.outer([first, last, last, first], along)).astype(np.float32)
        places = (self.places[start:end] - first) / (last - first)
        text, figures, chances = (
            self.text[start:end],
            self.figures[start:end],
            self.chances[start:end],
        )
        return Reading(text, float(chances.mean()), corners, places, chances, figures)


@dataclass(frozen=True, eq=False)
class Line(Region):
    """`score` is the probability that it is text, on all the evidence."""

    located: float = 0.0
    """The locator's score; 0 if only PaddleOCR found it."""
    detected: float = 0.0
    """PaddleOCR's; 0 if it did not find it."""
    overlay: float | None = None
    """The probability that it was laid over the picture, where a locator can tell."""
    reading: Reading | None = None
    secret: str | None = None
    """In a redaction, the kind of secret whose box this is."""
    continues: bool = False
    """Whether another box holds the same secret, as when it runs over a line's end."""
    has_bays: bool = False
    """Whether smaller lines were cut out of it."""

    @cached_property
    def thickness(self) -> float:
        return Region(
            cv2.convexHull(self.polygon)[:, 0] if self.has_bays else self.polygon
        ).thickness

    @classmethod
    def of(cls, region: Region) -> Line:
        return region if isinstance(region, cls) else cls(region.polygon, region.text, region.score)

    @property
    def is_paint(self) -> bool:
        """Whether it surely is print on a thing in the scene."""
        return self.overlay is not None and self.overlay < 0.1

    @property
    def kind(self) -> Kind | None:
        return None if self.overlay is None else "overlay" if self.overlay >= 0.5 else "scene"
