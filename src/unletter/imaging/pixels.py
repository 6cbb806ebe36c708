"""Operations on (H, W) and (H, W, C) arrays that erasing and synthesis share."""

from functools import cache, reduce

import cv2
import numpy as np


def resized(image: np.ndarray, width: int, height: int) -> np.ndarray:
    """Averages when it shrinks, so that thin strokes fade and do not vanish."""
    shrinking = width * height < image.shape[0] * image.shape[1]
    method = cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR
    return cv2.resize(image, (max(1, width), max(1, height)), interpolation=method)


def scaled(image: np.ndarray, scale: float) -> np.ndarray:
    return resized(image, round(image.shape[1] * scale), round(image.shape[0] * scale))


def halved(image: np.ndarray) -> np.ndarray:
    """Without an odd row or column. For 1, 3 or 4 channels, OpenCV has no faster way to shrink."""
    width, height = (max(1, side // 2) for side in image.shape[1::-1])
    return resized(image[: 2 * height, : 2 * width], width, height)


@cache
def _disc(radius: int) -> np.ndarray:
    y, x = np.ogrid[-radius : radius + 1, -radius : radius + 1]
    return (np.hypot(x, y) <= radius + 0.42).astype(np.uint8)


def dilated(mask: np.ndarray, radius: int) -> np.ndarray:
    return cv2.dilate(mask, _disc(radius)) if radius > 0 else mask


def distance_to(mask: np.ndarray) -> np.ndarray:
    """(H, W) float32: from each pixel to the nearest one that is set in the mask."""
    return cv2.distanceTransform((mask == 0).view(np.uint8), cv2.DIST_L2, 3)


def spread(coverage: np.ndarray, radius: float) -> np.ndarray:
    """Dilated by a radius that need not be whole."""
    whole, part = divmod(radius, 1)
    inner, outer = dilated(coverage, int(whole)), dilated(coverage, int(whole) + 1)
    return cv2.addWeighted(inner, 1 - part, outer, part, 0)


def difference(image: np.ndarray, other: np.ndarray | tuple[float, ...]) -> np.ndarray:
    """(H, W): the largest in any channel. `other` is a picture, or an OpenCV scalar."""
    return reduce(cv2.max, cv2.split(cv2.absdiff(image, other)))


def dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(H, W): of each pixel of two float32 pictures."""
    return cv2.transform(first * second, np.ones((1, first.shape[2])))


def steepness(image: np.ndarray) -> np.ndarray:
    """(H, W): the largest `difference` among each pixel and its neighbours."""
    return difference(cv2.dilate(image, None), cv2.erode(image, None))


def blurred(image: np.ndarray, sigma: float) -> np.ndarray:
    side = 2 * int(np.ceil(2.5 * sigma)) + 1
    return cv2.GaussianBlur(image, (side, side), sigma) if sigma > 0 else image


def blended(under: np.ndarray, over: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """`over` laid on `under`, both of one shape and type; `alpha` is (H, W) float32, 0 to 1."""
    return cv2.blendLinear(under, over, 1 - alpha, alpha)


def as_bytes(image: np.ndarray) -> np.ndarray:
    """Floats on a scale of 0 to 255, rounded and clipped to uint8."""
    return cv2.convertScaleAbs(np.maximum(image, 0))


def softened(image: np.ndarray, sigma: float) -> np.ndarray:
    """Nearly `blurred`, at a cost that does not grow with `sigma`."""
    side = 2 * round(1.2 * sigma) + 1
    return cv2.blur(cv2.blur(image, (side, side)), (side, side))


def mean_around(values: np.ndarray, weights: np.ndarray, sigma: float) -> np.ndarray:
    """The weighted mean of float32 `values` near each pixel; it fades to 0 far from any weight."""
    total = softened(weights, sigma) + 0.01
    if values.ndim == 3:
        weights, total = (cv2.merge([plane] * values.shape[2]) for plane in (weights, total))
    return softened(values * weights, sigma) / total


def joined_to(mask: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """The parts of a bool mask that hold any of the bool `seeds`."""
    count, parts = cv2.connectedComponents(mask.view(np.uint8))
    return mask & (np.bincount(parts[seeds], minlength=count) > 0)[parts]


def hull(mask: np.ndarray) -> np.ndarray:
    """The smallest convex shape that holds a bool mask."""
    shape = np.zeros(mask.shape, np.uint8)
    contours = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if contours:
        cv2.fillConvexPoly(shape, cv2.convexHull(np.concatenate(contours)), 1)
    return shape > 0


def interpolated(picture: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Everywhere, the mean of the nearest pixels that have weight: push-pull interpolation."""
    weights = (weights / max(weights.max(), 1e-9)).astype(np.float32)[..., None]
    levels = [np.dstack([picture * weights, weights])]
    while max(levels[-1].shape[:2]) > 1:
        levels.append(cv2.pyrDown(levels[-1], borderType=cv2.BORDER_REPLICATE))
    mean = levels[-1][..., :-1] / (levels[-1][..., -1:] + np.float32(1e-12))
    for number in range(len(levels) - 2, 0, -1):
        sums, trust = levels[number], np.float32(0.05 / 2**number)
        coarse = np.atleast_3d(cv2.resize(mean, sums.shape[1::-1]))
        mean = (sums[..., :-1] + trust * coarse) / (sums[..., -1:] + trust)
    return np.atleast_3d(cv2.resize(mean, picture.shape[1::-1]))
