"""Which shifts carry the ground around a hole onto itself, after He and Sun's patch offsets.

A pattern keeps its period along a whole line, and a long edge its direction. One block of the hole
sees too little to tell that.
"""

from functools import reduce

import cv2
import numpy as np

from unletter.imaging.regions import Box

TELLING, REPEATS = 0.5, 0.2
"""Of the error that chance would give. Shifts that do worse than the first are all alike."""
MOST_TRIED = 4000


def spectrum(plane: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    padded = np.zeros(shape, np.float32)
    padded[: plane.shape[0], : plane.shape[1]] = plane
    return cv2.dft(padded, nonzeroRows=len(plane))


def correlation(*pairs: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    """Summed over pairs of spectra, for each shift of the second plane over the first."""
    product = reduce(cv2.add, (cv2.mulSpectrums(*pair, 0, conjB=True) for pair in pairs))
    return cv2.idft(product, flags=cv2.DFT_SCALE | cv2.DFT_REAL_OUTPUT)


class Shifts:
    def __init__(self, shades: np.ndarray, ring: np.ndarray, clear: np.ndarray):
        """A shift costs the mean squared error of the `ring`, where it lands on `clear` pixels."""
        longest = max(shades.shape)
        shape = tuple(cv2.getOptimalDFTSize(n + n // 2 * (n == longest)) for n in shades.shape)
        there, here = ([spectrum(m * shades**n, shape) for n in range(3)] for m in (clear, ring))
        errors = correlation((there[2], here[0]), (there[1], -2 * here[1]), (there[0], here[2]))
        few = 0.03 * float(ring.sum()) + 1  # an overlap that small proves nothing
        chance = 2 * cv2.meanStdDev(shades, mask=ring.view(np.uint8))[1].item() ** 2
        costs = (errors + few * chance) / (correlation((there[0], here[0])) + few)
        good = np.flatnonzero(costs < TELLING * chance)
        good = np.c_[np.divmod(good[costs.flat[good].argsort()[:MOST_TRIED]], shape[1])]
        half = np.array(shape) // 2
        self._good, self._costs = (good + half) % shape - half, np.minimum(costs, TELLING * chance)
        self._is_repeat = costs[tuple(good.T)] < REPEATS * chance

    def repeat(self, least: int, axis: int) -> bool:
        """Whether the ground repeats itself, so far off along that axis at least."""
        return bool((np.abs(self._good[self._is_repeat, axis]) >= least).any())

    def costs(self, start: Box, corners: Box) -> np.ndarray:
        """Of moving `start` so that its top left corner lies at each pixel of `corners`."""
        left, top, right, bottom = corners.moved(-start.left, -start.top)
        return self._costs.take(np.arange(top, bottom), 0, mode="wrap").take(
            np.arange(left, right), 1, mode="wrap"
        )

    def best(self, start: Box, barred: np.ndarray) -> list[Box]:
        """Where the best shift takes it, unless all take its middle to `barred` pixels."""
        middle = start.top + start.height // 2, start.left + start.width // 2
        rows, columns = (self._good + middle).clip(0, np.subtract(barred.shape, 1)).T
        return [start.moved(x, y) for y, x in self._good[barred[rows, columns] == 0][:1].tolist()]
