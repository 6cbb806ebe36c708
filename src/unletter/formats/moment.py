"""A frame in time, of a video or an animation, as erasing sees it: upright, and by parts."""

from functools import cached_property
from typing import Protocol

import cv2
import numpy as np

from unletter.formats.frame import Frame
from unletter.imaging.regions import Box


class Moment(Protocol):
    number: int
    start: float
    end: float
    """In seconds."""

    @property
    def grey(self) -> np.ndarray:
        """(H, W) uint8, as it was before anything was put."""

    def view(self, box: Box) -> np.ndarray:
        """A new (H, W, 3) float32 RGB picture, on a scale of 0 to 255."""

    def put(self, box: Box, image: np.ndarray, mask: np.ndarray) -> None:
        """Store a picture like `view(box)`, where the uint8 mask is set."""


class AnimationMoment:
    """The colours of a picture file's frame."""

    def __init__(self, frame: Frame, start: float):
        self.frame, self.plane = frame, next(frame.planes())
        self.number, self.start = frame.number, start
        self.end = start + (frame.info.get("duration") or 100) / 1000  # as browsers show 0

    @cached_property
    def grey(self) -> np.ndarray:
        return cv2.cvtColor(self.plane.view_bytes(), cv2.COLOR_RGB2GRAY)

    def view(self, box: Box) -> np.ndarray:
        return self.plane.view[box.slices].astype(np.float32)

    def put(self, box: Box, image: np.ndarray, mask: np.ndarray) -> None:
        view, whole = self.plane.view.copy(), np.zeros_like(self.grey)
        new = np.rint(image).clip(0, 255) if view.dtype == np.uint8 else np.maximum(image, 0)
        whole[box.slices] = mask
        view[whole > 0] = new[mask > 0]
        self.plane.put(view, whole)
        self.plane.view = view
