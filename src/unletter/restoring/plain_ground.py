"""Making a fill exact where the ground is one flat colour.

A network is off by a level or two. On a speech bubble or a screenshot that would leave the
letters' shapes for anyone who raises the contrast.
"""

import cv2
import numpy as np

from unletter.imaging.pixels import difference, dilated

SAME = 1
MIN_SHARE = 0.7
FAINT = 10
# In heights of the line:
MARK_REACH = 0.7
THICKEST_MARK, LONGEST_MARK, LONGEST_STUB = 0.3, 1.1, 0.8


def _within(blots: np.ndarray, count: int, area: np.ndarray) -> np.ndarray:
    """For each blot, whether all of it lies in the area, away from the picture's edge."""
    inside = np.ones(count, bool)
    for outside in (blots[area == 0], blots[[0, -1]], blots[:, [0, -1]]):
        inside[outside] = False
    return inside


def flatten(
    image: np.ndarray, filled: np.ndarray, line: np.ndarray, thickness: float
) -> np.ndarray | None:
    """If most pixels around `filled` have one colour, give it to what is left of the line.

    Changes the (H, W, 3) uint8 `image` in place, and gives the mask of what changed, if anything.
    `line` is the mask of a line that is `thickness` high.
    """
    side = 2 * max(2, round(thickness / 20)) + 1
    near = cv2.dilate(filled, np.ones((side, side), np.uint8))
    around = (dilated(near, 1) > 0) & (filled == 0)
    if not around.any():
        return None
    colour = np.median(image[around], 0).round()
    distance = difference(image, (*colour.tolist(), 0))
    if (distance[around] <= SAME).mean() < MIN_SHARE:
        return None

    count, blots, boxes, _ = cv2.connectedComponentsWithStats((distance > FAINT).astype(np.uint8))
    short, long = np.sort(boxes[:, 2:4] / thickness, axis=1).T
    # A rule or an edge leads out of the erased area; a speck does not. The network also takes
    # dashes for rules, and detectors leave out the dots and commas at a line's end.
    dashes = (short <= THICKEST_MARK) & (long <= LONGEST_MARK) & _within(blots, count, line | near)
    own_rows = np.broadcast_to(line.any(1, keepdims=True), line.shape)
    dots = (long <= THICKEST_MARK) & _within(blots, count, own_rows)
    # The stub of a letter touches what was erased.
    touches = ~_within(blots, count, near == 0) & _within(blots, count, np.ones_like(line))
    goes = _within(blots, count, near) | dashes | dots | (touches & (long <= LONGEST_STUB))
    goes[0] = False
    cleared = near | dilated(goes[blots].astype(np.uint8), 2)
    changed = (cleared > 0) & (distance > 0) & (goes[blots] | (blots == 0))
    image[changed] = colour
    return changed * np.uint8(255)
