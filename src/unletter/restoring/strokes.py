"""Following a line's strokes by their colours, where a network has let go of them.

The tip of a tall letter or a swash may lie outside the line. Left there, it stains the whole fill.
"""

import cv2
import numpy as np

from unletter.imaging.colour_counts import colour_bins, colour_counts
from unletter.imaging.pixels import (
    as_bytes,
    blended,
    dilated,
    distance_to,
    dot,
    interpolated,
    joined_to,
)

INKS_OWN, MAIN_COLOUR = 0.75, 0.01
"""A colour is the ink's own if so much of it is ink, and it makes up so much of the ink."""
STEMS = 0.05
"""The share of the ink that lies deep in opaque strokes, if a face has hairlines beside them."""
SURE, LIKELY = 0.8, 0.4
"""Opacities."""
FEWEST, AROUND_STAINS, RIM = 6, 6, 2
"""In pixels."""
CONTRAST, ALIGNED = 20, 0.6
"""In levels, the least that tells; and the share of a pixel's detail that must lean to the ink."""
THINNEST, RARE = 0.1, 1.2
"""The share of a pixel that a hairline covers; and that against the most that ground seems to."""


def hairlines(
    picture: np.ndarray, fill: np.ndarray, hole: np.ndarray, opacity: np.ndarray, line: np.ndarray
) -> np.ndarray:
    """A uint8 mask of strokes in the mask `line` that are too thin to have the ink's colour.

    They lean towards it, further than the ground's own detail does. `missed_strokes` has the
    other arguments too.
    """
    inked, none = opacity * hole, np.zeros(hole.shape, np.uint8)
    sure, filled = inked > SURE, hole > LIKELY
    core = cv2.erode(sure.view(np.uint8), None).astype(np.float32)
    if core.sum() <= STEMS * (inked > LIKELY).sum():
        return none
    erased = as_bytes(blended(picture.astype(np.float32), fill, hole))
    ground = cv2.medianBlur(erased, 5).astype(np.float32)
    to_ink = interpolated(picture, core) - ground
    detail = erased - ground
    share = (along := dot(detail, to_ink)) / (dot(to_ink, to_ink) + CONTRAST**2)
    share *= along * share > ALIGNED * dot(detail, detail)
    beyond = share[(line == 0) & (hole == 0)]
    least = max(THINNEST, RARE * np.percentile(beyond, 99.5)) if len(beyond) else THINNEST
    thin = (share > least) & (line > 0) & (hole < 0.9)
    _, parts, sizes, _ = cv2.connectedComponentsWithStats(thin.view(np.uint8))
    thin &= (sizes[:, 2:4].max(1) < 1.6 * distance_to(line == 0).max())[parts]  # unlike a rule
    thin &= joined_to(dilated((thin | filled).view(np.uint8), 1) > 0, sure)
    standing_out = thin & (distance_to(filled) > RIM)  # any ground does, beside a blur
    if standing_out.sum() < 2 * FEWEST:
        return none
    return dilated(thin * np.uint8(255), 1)


def missed_strokes(
    picture: np.ndarray, fill: np.ndarray, hole: np.ndarray, opacity: np.ndarray
) -> np.ndarray:
    """A uint8 mask of the strokes wherever a colour of the ink's own outlasts the erasure.

    The pictures are (H, W, 3), from 0 to 255. `hole` and `opacity` are (H, W), from 0 to 1.
    """
    bins, sure, left = colour_bins(picture), opacity * hole > SURE, hole < 0.9
    inked, clear = colour_counts(bins[sure]), colour_counts(bins[left])
    is_own = (inked > INKS_OWN * (inked + clear)) & (inked > MAIN_COLOUR * sure.sum())
    strokes = joined_to(is_own[bins], opacity * hole > LIKELY)
    stains = np.where(left, strokes, is_own[colour_bins(fill)] & (opacity > 0))
    if stains.sum() < FEWEST:
        return np.zeros(hole.shape, np.uint8)
    return dilated((dilated(stains.view(np.uint8), AROUND_STAINS) & strokes) * np.uint8(255), RIM)
