"""Making a fill exact where the ground is one flat colour.

A network is off by a level or two. On a speech bubble or a screenshot that would leave the
letters' shapes for anyone who raises the contrast.
"""

import cv2
import numpy as np

from unletter.pixels import dilated

SAME = 1
MIN_SHARE = 0.7
NEAR = 10


def _distance(image: np.ndarray, colour: np.ndarray) -> np.ndarray:
    red, green, blue = cv2.split(cv2.absdiff(image, (*colour.tolist(), 0)))
    return cv2.max(cv2.max(red, green), blue)


def flatten(image: np.ndarray, filled: np.ndarray, margin: int) -> np.ndarray | None:
    """If most pixels around `filled` have one colour, give it to the faint marks and specks there.

    Changes the (H, W, 3) uint8 `image` in place, and gives the mask of what changed, if anything.
    """
    near = cv2.dilate(filled, np.ones((2 * margin + 1,) * 2, np.uint8))
    around = (dilated(near, 1) > 0) & (filled == 0)
    if not around.any():
        return None
    colour = np.median(image[around], 0).round()
    distance = _distance(image, colour)
    if (distance[around] <= SAME).mean() < MIN_SHARE:
        return None
    # A speck that lies wholly in the erased area is a leftover; a rule or an edge leads out of it.
    count, blots = cv2.connectedComponents((distance > NEAR).astype(np.uint8))
    stays = np.zeros(count, bool)
    stays[blots[near == 0]] = True
    stays[0] = False
    changed = (near > 0) & (distance > 0) & ~stays[blots]
    image[changed] = colour
    return changed * np.uint8(255)
