"""All that is found, read and decided about one line of text."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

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

    @property
    def distinct(self) -> int:
        """Letters and digits. A row of like things reads as `000` or `mmm`."""
        return len(set(filter(str.isalnum, self.text)))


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

    @classmethod
    def of(cls, region: Region) -> "Line":
        return region if isinstance(region, cls) else cls(region.polygon, region.text, region.score)

    @property
    def kind(self) -> Kind | None:
        return None if self.overlay is None else "overlay" if self.overlay >= 0.5 else "scene"
