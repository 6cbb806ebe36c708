"""A fill from outside a hole: smooth ground, and the rules and edges that run through it."""

from functools import reduce

import cv2
import numpy as np

from unletter.imaging.pixels import as_bytes, dilated, interpolated
from unletter.imaging.regions import Box
from unletter.redaction.turn import Turn

EVEN = 8.0
"""In levels. Pixels that differ by less, besides noise, are of one surface."""


def apart(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The largest difference in any channel."""
    return reduce(np.maximum, np.moveaxis(np.abs(first - second), -1, 0))


def slopes(picture: np.ndarray) -> np.ndarray:
    """How far each pixel and its neighbours lie `apart`."""
    square = np.ones((3, 3), np.uint8)
    return apart(*np.atleast_3d(cv2.dilate(picture, square), cv2.erode(picture, square)))


def usual(picture: np.ndarray, side: int) -> np.ndarray:
    """The median around each pixel: the picture without its letters, rules and grain."""
    planes = cv2.split(as_bytes(picture))
    return np.dstack([cv2.medianBlur(plane, side | 1) for plane in planes]).astype(np.float32)


def _rows_continued(
    picture: np.ndarray, hole: np.ndarray, ground: np.ndarray, reach: int
) -> np.ndarray:
    """`ground`, but for each row of the hole that has one colour at both ends.

    At one end at least, that colour must go on for `reach` pixels, as no row of letters does.
    """
    rows, edges = np.nonzero(np.diff(hole, prepend=False, append=False))
    rows, starts, ends = rows[::2], edges[::2], edges[1::2]
    steps, last = np.arange(reach), hole.shape[1] - 1
    # (N, 2, reach): the pixels beyond either end, the nearest first.
    columns = np.stack([starts[:, None] - 1 - steps, ends[:, None] + steps], 1)
    places = rows[:, None, None], columns.clip(0, last)
    beyond, is_hidden = picture[places], hole[places]
    colours = np.median(np.where(is_hidden[..., None], beyond[:, :, :1], beyond)[:, :, :3], 2)
    # At a corner, only the nearest pixel belongs to the rule.
    is_corner = apart(colours, colours[:, ::-1]) > 2 * apart(beyond[:, :, 0], colours[:, ::-1])
    colours = np.where(is_corner[..., None], beyond[:, :, 0], colours)
    contrast = apart(colours, ground[rows, (starts + ends) // 2][:, None]).min(1)
    strays = apart(beyond, colours[:, :, None]) > 1 + 0.3 * contrast[:, None, None]
    is_steady = ((strays | is_hidden).mean(2).min(1) < 0.08) & ~is_hidden[..., 0].any(1)
    is_steady &= (apart(colours[:, 0], colours[:, 1]) < 1 + 0.5 * contrast) & (contrast > 0.5)
    # Where the rows above and below have that colour too, it is the ground beside the hole.
    near = (rows[:, None, None] + np.arange(-reach // 3, reach // 3 + 1)).clip(0, len(hole) - 1)
    others = apart(picture[near, places[1][..., :1]], colours[:, :, None])
    is_steady &= others.max(2).min(1) > 0.5 * contrast
    continued = ground.copy()
    for row, start, end, (left, right) in zip(
        rows[is_steady], starts[is_steady], ends[is_steady], colours[is_steady], strict=True
    ):
        continued[row, start:end] = np.linspace(left, right, end - start)
    return continued


def filled(
    picture: np.ndarray,
    hole: np.ndarray,
    turn: Turn,
    size: int,
    noise: float,
    is_drawn: bool,
    foreign: np.ndarray | None = None,
) -> np.ndarray:
    """What belongs in the bool `hole` of a (H, W, C) float32 picture, beside text of that size.

    Only on ground that `is_drawn` do two like pixels mean a line between them. `foreign` pixels are
    known to be of another ground.
    """
    picture = np.where(hole[..., None], np.float32(0), picture)  # so nothing below can know it
    frame = Box.of(picture)
    window = Box.around(turn.points(frame.corners()))
    view, unknown = turn.view(picture, window), turn.view(hole * np.float32(1), window)[..., 0] > 0
    rim, around = ((dilated(unknown.view(np.uint8), width) > 0) & ~unknown for width in (1, 3))
    even = EVEN + 2 * noise
    view = np.where(unknown[..., None], interpolated(view, around), view)
    # Letters and rules that touch the rim are no ground.
    oddness = (apart(view, usual(view, 2 * size)) + slopes(view) / 1.5) / even
    if foreign is not None:
        oddness += 4 * turn.view(foreign * np.float32(1), window)[..., 0]
    ground = interpolated(view, rim / (1 + oddness**4))
    if not is_drawn:
        return turn.view_back(np.where(unknown[..., None], ground, view), window, frame)
    level = _rows_continued(view, unknown, ground, 3 * size)
    on_end = view.swapaxes(0, 1), unknown.T, ground.swapaxes(0, 1)
    upright = _rows_continued(*on_end, size).swapaxes(0, 1)
    # Rows decide what the ground is. Across them only a rule is drawn, which is thin.
    is_rule = (apart(upright, usual(upright, 7)) > even) & (apart(upright, ground) > even)
    fill = np.where(unknown[..., None], np.where(is_rule[..., None], upright, level), view)
    return turn.view_back(fill, window, frame)
