"""Following a line's strokes by their colours, where a network has let go of them.

The tip of a tall letter or a swash may lie outside the line. Left there, it stains the whole fill.
"""

import numpy as np

from unletter.imaging.colour_counts import colour_bins, colour_counts
from unletter.imaging.pixels import dilated, joined_to

INKS_OWN, MAIN_COLOUR = 0.75, 0.01
"""A colour is the ink's own if so much of it is ink, and it makes up so much of the ink."""
SURE, LIKELY = 0.8, 0.4
"""Opacities."""
FEWEST, AROUND_STAINS, RIM = 6, 6, 2
"""In pixels."""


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
