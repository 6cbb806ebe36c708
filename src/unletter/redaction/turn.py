"""Looking at a picture along a line of text."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from unletter.imaging.regions import Box


@dataclass(frozen=True)
class Turn:
    """Coordinates in which the text runs to the right. At right angles, pixels stay whole."""

    degrees: float

    @staticmethod
    def along(direction: np.ndarray) -> Turn:
        return Turn(math.degrees(math.atan2(direction[1], direction[0])))

    @property
    def _matrix(self) -> np.ndarray:
        return cv2.getRotationMatrix2D((0, 0), self.degrees, 1)[:, :2].round(9)

    def points(self, points: np.ndarray) -> np.ndarray:
        return points @ self._matrix.T

    def points_back(self, points: np.ndarray) -> np.ndarray:
        return (points @ self._matrix).astype(np.float32)

    def _shifted(self, window: Box) -> np.ndarray:
        return np.c_[self._matrix, np.negative(window[:2])]

    def view(self, picture: np.ndarray, window: Box) -> np.ndarray:
        """(H, W, C): the `window`, which is given in the turned coordinates."""
        # OpenCV cannot warp from a picture of more than 32,767 pixels a side.
        part = Box.around(self.points_back(window.corners())).grown(1).within(Box.of(picture))
        matrix = self._shifted(window)
        matrix[:, 2] += self._matrix @ part[:2]
        size = window.width, window.height
        view = cv2.warpAffine(picture[part.slices], matrix, size, borderMode=cv2.BORDER_REPLICATE)
        return np.atleast_3d(view)

    def view_back(self, view: np.ndarray, window: Box, frame: Box) -> np.ndarray:
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        size, matrix = (frame.width, frame.height), self._shifted(window)
        return np.atleast_3d(cv2.warpAffine(view, matrix, size, None, flags, cv2.BORDER_REPLICATE))
