"""Redrawing what shares a JPEG block with a secret.

The coding error of every pixel in a block depends on all the others, so the ringing around a
secret tells of it. None of those pixels is kept. What stands out from the ground far more than that
error does is drawn again, too coarsely to hold it: a panel or a rule in one colour, the
rest in steps.
"""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from unletter.imaging.pixels import dilated, joined_to
from unletter.redaction.fill import apart, slopes, usual

PANEL, SHORTEST_RUN = 5, 9
MOST_PANELS = 4
PANEL_STEP, RUN_STEP, STEP = 2, 4, 40
"""In levels of brightness."""
# In times the noise:
FAINTEST_PANEL, FAINTEST_RUN, FAINTEST_MARK = 0.5, 2.0, 6.0


def _one_colour(clean: np.ndarray, shared: np.ndarray, step: int) -> np.ndarray:
    """For pixels that are alike. Those outside the blocks tell it, if there are enough of them."""
    if len(clean) >= PANEL:
        return np.median(clean, 0)
    return np.round(np.median(shared, 0) / step) * step


def _solid(mask: np.ndarray) -> np.ndarray:
    square = np.ones((PANEL, PANEL), np.uint8)
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, square) > 0


def _panels_redrawn(
    picture: np.ndarray, drawn: np.ndarray, shared: np.ndarray, hidden: np.ndarray, noise: float
) -> None:
    """Gives one colour to each flat area that is missing from `drawn`."""
    surface, so_far = usual(picture, PANEL), usual(drawn, PANEL)
    tolerance, is_free = 2 + FAINTEST_PANEL * noise, apart(drawn, so_far) < STEP / 2
    missing = _solid(apart(surface, so_far) > tolerance) & shared
    for _ in range(MOST_PANELS):
        if missing.sum() < PANEL**2:
            return
        colours, counts = np.unique(surface[missing], return_counts=True, axis=0)
        alike = apart(surface, colours[counts.argmax()]) <= tolerance
        area = alike & (dilated(_solid(alike).view(np.uint8), PANEL // 2) > 0)
        if (area & missing).sum() >= PANEL**2:
            clean, own = picture[area & ~shared & ~hidden], picture[area & shared]
            drawn[area & shared & is_free] = _one_colour(clean, own, PANEL_STEP)
        missing &= ~alike


def _steady(rows: np.ndarray) -> np.ndarray:
    """The running median along each."""
    half = SHORTEST_RUN // 2
    padded = np.pad(rows, [(0, 0), (half, half), (0, 0)], "edge")
    return np.sort(sliding_window_view(padded, SHORTEST_RUN, 1))[..., half]


def _runs_redrawn(
    picture: np.ndarray, drawn: np.ndarray, shared: np.ndarray, hidden: np.ndarray, noise: float
) -> None:
    """Gives one colour to each level run that is missing from `drawn`."""
    rows = np.flatnonzero(shared.any(1))
    tolerance = 2 + FAINTEST_RUN * noise
    for row, colours, so_far in zip(
        rows, _steady(picture[rows]), _steady(drawn[rows]), strict=True
    ):
        is_missing = shared[row] & (apart(colours, so_far) > tolerance)
        if not is_missing.any():
            continue
        is_free = shared[row] & (apart(drawn[row], so_far) < tolerance)  # of rules that cross it
        jumps = np.flatnonzero(apart(colours[1:], colours[:-1]) > tolerance / 2) + 1
        for run in np.split(np.arange(len(colours)), jumps):
            if len(run) < SHORTEST_RUN or is_missing[run].sum() < 3:
                continue
            clean, own = run[~shared[row, run] & ~hidden[row, run]], run[shared[row, run]]
            colour = _one_colour(picture[row, clean], picture[row, own], RUN_STEP)
            if np.percentile(apart(picture[row, own], colour), 70) < tolerance:
                drawn[row, run[is_free[run]]] = colour


def sketched(
    picture: np.ndarray,
    ground: np.ndarray,
    shared: np.ndarray,
    hidden: np.ndarray,
    words: np.ndarray,
    noise: float,
    step: float,
) -> np.ndarray:
    """`ground`, with what `picture` shows besides it in the bool `shared`, but not in `hidden`.

    A mark counts only as a part of the bool `words`, or of an edge that is there without it.
    """
    drawn = ground.copy()
    _panels_redrawn(picture, drawn, shared, hidden, noise)
    _runs_redrawn(picture, drawn, shared, hidden, noise)
    _runs_redrawn(picture.swapaxes(0, 1), drawn.swapaxes(0, 1), shared.T, hidden.T, noise)
    contrast = apart(picture, drawn) * shared
    marks, edges = contrast > step / 2, slopes(drawn) > step / 2
    clear = contrast > max(step / 2, min(FAINTEST_MARK * noise, 1.5 * step))
    real = joined_to(marks, clear) & joined_to(marks, words | edges)
    return drawn + real[..., None] * np.round((picture - drawn) / step) * step
