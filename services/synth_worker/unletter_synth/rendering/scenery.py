"""What stands behind and beside text, and must survive: grounds, panels, rules and logos.

Everything here paints on the label, an (H, W, 3) uint8 picture, in place.
"""

import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from unletter.imaging.pixels import as_bytes, blended, blurred, dilated, resized
from unletter.imaging.regions import Box, Region
from unletter_synth.rendering import colours
from unletter_synth.rendering.chance import log_uniform, pick

SHIFT = 4  # OpenCV draws with this many fractional bits


def _field(
    rng: Generator, height: int, width: int, colour: np.ndarray, flat: bool = False
) -> np.ndarray:
    """Flat, graded, cloudy or in two parts."""
    kind = rng.random()
    if flat or kind < 0.45:
        return cv2.add(np.zeros((height, width, 3), np.uint8), (*colour.tolist(), 0))
    share = colours.ramp(height, width, pick(rng, (0, math.pi / 2, rng.uniform(0, 2 * math.pi))))
    if kind > 0.95:
        share = np.clip((share - rng.uniform(0.2, 0.8)) * max(height, width), 0, 1)
    elif kind > 0.84:
        share = colours.clouds(rng, height, width, log_uniform(rng, 2, 60), pick(rng, (1, 1, 8)))
    elif kind > 0.78:
        share = np.hypot(share - rng.random(), colours.ramp(height, width, 2) - rng.random())
    change = colours.nearby(rng, colour, pick(rng, (8, 20, 45, 70))) - colour
    return as_bytes(
        cv2.merge(
            [float(base) + share * float(step) for base, step in zip(colour, change, strict=True)]
        )
    )


def draw(
    picture: np.ndarray,
    rng: Generator,
    points: np.ndarray,
    colour: np.ndarray,
    width: int = 0,
    opacity: float = 1,
    closed: bool = True,
    flat: bool = False,
) -> None:
    """A filled polygon, or its outline if `width` is given."""
    window = Box.around(points).grown(width + 2).within(Box.of(picture))
    if not window.area:
        return
    mask = np.zeros((window.height, window.width), np.uint8)
    path = [((points - window[:2]) * 2**SHIFT).astype(np.int32)]
    # Screens put upright edges on whole pixels.
    sides = np.abs(points - np.roll(points, 1, 0))
    is_upright = sides.min(1).sum() < 0.1 * sides.max(1).sum()
    edges = cv2.LINE_8 if is_upright and rng.random() < 0.6 else cv2.LINE_AA
    if width:
        cv2.polylines(mask, path, closed, 255, width, edges, SHIFT)
    else:
        cv2.fillPoly(mask, path, 255, edges, SHIFT)
    paint = _field(rng, *mask.shape, colour, flat)
    picture[window.slices] = blended(
        picture[window.slices], paint, mask * np.float32(opacity / 255)
    )


def figure(rng: Generator, centre: np.ndarray, radius: float) -> np.ndarray:
    """A disc, polygon, star or blob."""
    corners = pick(rng, (3, 4, 5, 6, 10, 16, 32, 32, 32))
    angles = np.arange(corners) * 2 * math.pi / corners + rng.uniform(0, math.pi)
    reach = np.ones(corners)
    if corners in (10, 16):
        reach[::2] = rng.uniform(0.4, 0.8)
    elif corners == 32 and rng.random() < 0.7:
        for lobes in rng.integers(2, 8, 3):
            reach += rng.uniform(0.05, 0.22) * np.sin(lobes * angles + rng.uniform(0, 6))
    return centre + radius * reach[:, None] * np.stack([np.cos(angles), np.sin(angles)], 1)


def paint_ground(picture: np.ndarray, rng: Generator) -> None:
    """Cover the picture with what a designer or a sign maker would paint."""
    height, width = picture.shape[:2]
    colour = colours.any_colour(rng)
    field = _field(rng, height, width, colour)
    if rng.random() < 0.2:  # a painted wall or a tinted photo
        relief = cv2.addWeighted(picture, 1, blurred(picture, 4), -1, 128)
        strength = rng.uniform(0.1, 0.7)
        field = cv2.addWeighted(field, 1, relief, strength, -128 * strength)
    picture[:] = field
    for _ in range(pick(rng, (0, 0, 0, 0, 0, 1, 1, 2, 4))):
        shape = figure(
            rng, rng.random(2) * (width, height), log_uniform(rng, 0.2, 1) * max(height, width)
        )
        tone = pick(rng, (colours.nearby(rng, colour, 25), colours.any_colour(rng)))
        draw(picture, rng, shape, tone, pick(rng, (0, 0, 0, 1, 2, 4)))


def paint_doodles(picture: np.ndarray, rng: Generator) -> None:
    """Pen strokes, hatching and small figures, as in drawings: they look like text, and are not."""
    size = np.array(picture.shape[1::-1])
    ink = pick(rng, (np.full(3, 25, np.float32), colours.any_colour(rng)))
    for _ in range(rng.integers(2, 9)):
        start, reach = rng.random(2) * size, log_uniform(rng, 6, 60)
        if rng.random() < 0.4:
            shape = figure(rng, start, reach)
        else:
            heading = rng.uniform(0, 6.3) + np.cumsum(rng.normal(rng.normal(0, 0.12), 0.15, 12))
            shape = (
                start + np.cumsum(np.stack([np.cos(heading), np.sin(heading)], 1), 0) * reach / 4
            )
        step, width = rng.normal(0, reach * 0.7, 2), pick(rng, (0, 1, 1, 2, 3))
        for copy in range(pick(rng, (1, 1, 1, 3, 6))):
            draw(picture, rng, shape + copy * step, ink, width, closed=len(shape) != 12)


def _plate(rng: Generator, lines: list[Region], tight: bool) -> np.ndarray:
    """The outline of a pill, plate, band or speech bubble."""
    points = np.concatenate([line.polygon for line in lines])
    centre, (length, breadth), degrees = cv2.minAreaRect(points)
    if length < breadth:
        length, breadth, degrees = breadth, length, degrees + 90
    size = lines[0].thickness
    half = np.array(
        [
            length / 2 + size * log_uniform(rng, 0.05, 1.5),
            breadth / 2
            + size * (rng.uniform(-0.03, 0.25) if tight else log_uniform(rng, 0.06, 0.6)),
        ]
    )
    angles = np.arange(48) * math.pi / 24 + math.pi / 48
    circle = np.stack([np.cos(angles), np.sin(angles)], 1)
    if rng.random() < 0.15 and not tight:
        shape = circle * half * rng.uniform(1.15, 1.4)
    else:
        radius = min(half[1], size) * pick(rng, (0, 0, 0.3, 1, 1))
        half[0] += radius / 3
        shape = circle * radius + np.sign(circle) * (half - radius)
    shape[:, 1] += rng.normal(0, 0.3) * abs(half[1] - breadth / 2)
    return shape @ cv2.getRotationMatrix2D((0, 0), degrees, 1)[:, :2] + centre


def paint_panel(
    picture: np.ndarray,
    rng: Generator,
    lines: list[Region],
    colour: np.ndarray | None,
    trim: np.ndarray,
    tight: bool = False,
) -> None:
    """What holds the lines, often tightly. Without a colour it is only a frame of `trim`."""
    shape, (line, *more) = _plate(rng, lines, tight), lines
    is_bent = cv2.contourArea(line.polygon) < 0.8 * np.prod(cv2.minAreaRect(line.polygon)[1])
    if is_bent and not more and rng.random() < 0.6:  # a ribbon, or the rim of a round sign
        shape = line.grown(line.thickness * log_uniform(rng, 0.12, 0.7))[0].polygon
    if colour is not None and rng.random() < 0.15:
        draw(picture, rng, shape + rng.uniform(1, 3, 2), np.zeros(3, np.float32), opacity=0.4)
    if colour is not None:
        draw(picture, rng, shape, colour, opacity=pick(rng, (1, 1, 1, 1, 0.85, 0.65)))
    if colour is None or rng.random() < 0.35:
        draw(picture, rng, shape, trim, pick(rng, (1, 1, 2, 2, 3, 5)))


def paint_rule(picture: np.ndarray, rng: Generator, line: Region, colour: np.ndarray) -> None:
    """A rule above, below, beside or behind the line."""
    box, size = line.box, line.thickness
    gap, reach = 1.5 + size * rng.uniform(0.03, 0.45), size * rng.uniform(1.5, 6)
    middle = (box.top + box.bottom) / 2
    kind = rng.random()
    if kind < 0.55:
        y = pick(rng, (box.top - gap, box.bottom + gap, box.bottom + gap))
        reach *= rng.random() < 0.5
        rules: list[Any] = [[(box.left - reach, y), (box.right + reach, y)]]
    elif kind < 0.7:
        rules = [
            [(x + side * gap, middle), (x + side * (gap + reach), middle)]
            for x, side in ((box.left, -1), (box.right, 1))
        ]
    else:
        through, heading = np.array([rng.uniform(box.left, box.right), middle]), rng.normal(0, 1, 2)
        heading *= 8 * size / np.hypot(*heading)
        rules, colour = (
            [[through - heading, through + heading]],
            colours.any_colour(rng),
        )
    width = pick(rng, (1, 1, 2, 3))
    for rule in rules:
        draw(picture, rng, np.array(rule), colour, width, closed=False)


def paint_slab(picture: np.ndarray, rng: Generator, text: Box, colour: np.ndarray) -> None:
    """A block that ends just short of the text. It must not run into the fill."""
    gap, depth = (
        int(rng.uniform(0.03, 0.3) * min(text.width, text.height)) + 1,
        int(log_uniform(rng, 5, 60)),
    )
    left, right = (rng.integers(-40, 40, 2) + np.array([text.left - 20, text.right + 20])).tolist()
    slab = pick(
        rng,
        (
            Box(left, text.bottom + gap, right, text.bottom + gap + depth),
            Box(left, text.top - gap - depth, right, text.top - gap),
        ),
    )
    draw(picture, rng, slab.corners(), colour)


def paint_icon(
    picture: np.ndarray,
    rng: Generator,
    centre: np.ndarray,
    radius: float,
    colour: np.ndarray,
    icons: Sequence[np.ndarray],
) -> None:
    """One of the (H, W, 4) `icons`, now and then in one colour; or a figure."""
    if not icons or rng.random() < 0.5:
        draw(picture, rng, figure(rng, centre, radius), colour, pick(rng, (0, 0, 0, 1, 2)))
        for _ in range(pick(rng, (0, 0, 1, 2))):
            spot = centre + rng.normal(0, radius / 6, 2)
            detail = figure(rng, spot, radius * rng.uniform(0.2, 0.6))
            draw(picture, rng, detail, colours.any_colour(rng), pick(rng, (0, 1)))
        return
    icon = resized(pick(rng, icons), round(2 * radius), round(2 * radius))
    place = Box.of(icon).moved(*np.round(centre - radius).astype(int).tolist())
    if (shown := place.within(Box.of(picture))).area:
        icon = icon[shown.moved(-place.left, -place.top).slices]
        paint, alpha = icon[..., :3].copy(), icon[..., 3] * np.float32(1 / 255)
        if rng.random() < 0.4:
            alpha *= np.clip((paint[..., 1] - np.median(paint[..., 1])) / -20 + 1, 0, 1)
            paint[:] = colour
        picture[shown.slices] = blended(picture[shown.slices], paint, alpha)


def paint_logo(
    picture: np.ndarray,
    rng: Generator,
    line: Region,
    colour: np.ndarray,
    text: np.ndarray,
    icons: Sequence[np.ndarray],
) -> None:
    """An emblem or a bullet next to the line, clear of the (H, W) mask `text`."""
    box, radius = line.box, line.thickness * log_uniform(rng, 0.3, 1.2)
    gap = radius + line.thickness * rng.uniform(0.12, 0.7)
    x, y = (box.left + box.right) / 2, (box.top + box.bottom) / 2
    places = (
        *[(box.left - gap, y)] * 3,
        (box.right + gap, y),
        (x, box.bottom + gap),
        (x, box.top - gap),
    )
    before = picture.copy()
    paint_icon(picture, rng, np.array(pick(rng, places)), radius, colour, icons)
    cv2.copyTo(before, dilated(text, 1), picture)
