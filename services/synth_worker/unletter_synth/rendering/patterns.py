"""Things in rows that are not text: windows, railings, tiles and ornamental bands."""

import cv2
import numpy as np
from numpy.random import Generator

from unletter.imaging.pixels import blended, blurred, resized
from unletter_synth.rendering import colours, scenery
from unletter_synth.rendering.chance import log_uniform, pick

CELL = 48


def _motif(rng: Generator, photo: np.ndarray) -> np.ndarray:
    wall = colours.any_colour(rng)
    motif, kind = np.full((CELL, CELL, 3), wall, np.uint8), rng.random()
    ink = colours.standing_out(
        rng, pick(rng, (wall * 0.25, colours.any_colour(rng))), wall
    ).tolist()
    if kind < 0.45:  # a window
        x, y = rng.integers(4, 16, 2).tolist()
        cv2.rectangle(motif, (x, y), (CELL - x, CELL - y), ink, cv2.FILLED)
        for bar in ((23, 0, 24, CELL), (0, 20, CELL, 22)):
            if rng.random() < 0.6:
                cv2.rectangle(motif, bar[:2], bar[2:], wall.tolist(), cv2.FILLED)
    elif kind < 0.6:  # a scroll
        angles = np.linspace(0, rng.uniform(6, 14), 60)
        spiral = (CELL / 2) * (1 + angles / angles[-1] * np.array([np.cos(angles), np.sin(angles)]))
        cv2.polylines(
            motif, [spiral.T.astype(np.int32)], False, ink, int(rng.integers(2, 6)), cv2.LINE_AA
        )
    elif kind < 0.8:
        scenery.paint_doodles(motif, rng)
    else:
        y, x = (int(rng.integers(side - CELL + 1)) for side in photo.shape[:2])
        motif = photo[y : y + CELL, x : x + CELL]
    return motif


def paint_pattern(picture: np.ndarray, rng: Generator) -> None:
    """One motif repeated in a band or a grid, seen at an angle, on an (H, W, 3) uint8 picture."""
    height, width = picture.shape[:2]
    side = log_uniform(rng, 8, 44)
    cell = resized(_motif(rng, picture), int(side * log_uniform(rng, 0.6, 1.4)), int(side))
    rows = pick(rng, (1, 1, 2, 4, int(height / side) + 1))
    sheet = np.tile(cell, (rows, int(rng.uniform(0.5, 1.2) * width / cell.shape[1]) + 2, 1))
    unevenness = colours.clouds(rng, len(sheet), sheet.shape[1], side / 1.5)[..., None] - 0.5
    sheet = np.clip(sheet + unevenness * rng.uniform(10, 90), 0, 255).astype(np.uint8)

    middle = np.array(sheet.shape[1::-1]) / 2
    turn = cv2.getRotationMatrix2D(
        (0, 0), pick(rng, (0, rng.normal(0, 10), rng.uniform(-90, 90))), 1
    )
    tilt = np.vstack([turn, [*rng.uniform(-0.6, 0.6, 2) / max(sheet.shape), 1]])
    x, y = rng.uniform(0.25, 0.75, 2) * (width, height)
    view = (
        np.array([[1, 0, x], [0, 1, y], [0, 0, 1]])
        @ tilt
        @ np.array([[1, 0, -middle[0]], [0, 1, -middle[1]], [0, 0, 1]])
    )
    cover = cv2.warpPerspective(np.ones(sheet.shape[:2], np.float32), view, (width, height))
    seen = cv2.warpPerspective(sheet, view, (width, height), borderMode=cv2.BORDER_REPLICATE)
    picture[:] = blended(picture, seen, blurred(cover, 1) * np.float32(rng.uniform(0.65, 1)))
