"""The appearance and structure elements: turning ink into a coloured, decorated layer."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
import pyclipper
from numpy.random import Generator

from unletter.imaging.pixels import blurred, spread
from unletter.imaging.regions import Region
from unletter.training.style import Style
from unletter_synth.rendering import colours
from unletter_synth.rendering.chance import log_uniform, pick
from unletter_synth.rendering.layout import Lettering

# The paper's lengths, in pixels for text that is PAPER_HEIGHT high. They scale with the text.
PAPER_HEIGHT = 56
BORDER_WIDTHS = (2, 5, 7, 9)
SHADOW_DISTANCES = ((1, 2), (3, 4), (5, 6), (7, 8))
SHADOW_SIGMAS = (0, 0.9, 1.7, 2.6, 3.8)
SHADOW_OPACITIES = (1.0, 0.825, 0.65, 0.475, 0.3)
OPACITIES = ((1.0, 1.0), (0.95, 0.99), (0.85, 0.95), (0.7, 0.85))
BLUR_SIGMAS = (0, 0.4, 0.6, 1.0)
FLOURISH_SHARES = (0.16, 0.05, 0.05, 0.05, 0.1, 0.18, 0.16, 0.3, 0.45, 0.5, 0.04, 0.4, 0.04, 0.03)
"""In the order of the fields below."""


class Flourishes(NamedTuple):
    """What real lettering has beyond the paper's elements. The seed decides these."""

    gradient: bool = False
    texture: bool = False
    two_tone: bool = False
    bevel: bool = False
    double_outline: bool = False
    glow: bool = False
    extrusion: bool = False
    soft_shadow: bool = False
    thick_outline: bool = False
    mitred: bool = False
    hollow: bool = False
    far_shadow: bool = False
    translucent: bool = False
    worn: bool = False

    @classmethod
    def draw(cls, rng: Generator) -> Flourishes:
        return cls(*(rng.random(len(FLOURISH_SHARES)) < FLOURISH_SHARES).tolist())


@dataclass(frozen=True)
class Layer:
    planes: np.ndarray
    """(4, H, W) float32: RGB from 0 to 255 multiplied by alpha, then alpha from 0 to 1."""
    lines: list[Region]
    panel: np.ndarray | None = None
    """Like `planes`: ground that comes with it."""


def _lay(planes: np.ndarray, colour: np.ndarray, alpha: np.ndarray) -> None:
    """Paint one colour, or a (3, H, W) field, over what is there."""
    planes *= 1 - alpha
    planes[:3] += (colour[:, None, None] if colour.ndim == 1 else colour) * alpha
    planes[3] += alpha


def _moved(alpha: np.ndarray, radians: float, distance: float) -> np.ndarray:
    shift = np.array([[1, 0, distance * math.cos(radians)], [0, 1, distance * math.sin(radians)]])
    return cv2.warpAffine(alpha, shift, alpha.shape[::-1])


def _outlined(ink: np.ndarray, radius: float, mitred: bool) -> np.ndarray:
    """Browsers and layout programs join an outline's sides in points, and painters round them."""
    if radius < 2:
        return spread(ink, radius)
    solid = (ink > 0.3 * ink.max()).astype(np.uint8)
    distance = cv2.distanceTransform(1 - solid, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    distance = np.sqrt(np.rint(distance**2))  # OpenCV's last bit depends on where memory lies
    body = np.clip(radius + 0.7 - distance, 0, 1)
    if mitred:
        offset = pyclipper.PyclipperOffset(miter_limit=3)
        for contour in cv2.findContours(solid, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
            path = cv2.approxPolyDP(contour, 1.2, True)[:, 0] * 16
            offset.AddPath(path, pyclipper.JT_MITER, pyclipper.ET_CLOSEDPOLYGON)
        paths = [np.array(path, np.int32) for path in offset.Execute(16 * (radius - 0.3))]
        pointed = cv2.fillPoly(np.zeros_like(solid), paths, 255, cv2.LINE_AA, 4)
        body = np.maximum(body, pointed * np.float32(1 / 255))
    return body


def _fill(
    rng: Generator,
    ink: np.ndarray,
    palette: tuple[np.ndarray, np.ndarray],
    ground: np.ndarray,
    extra: Flourishes,
    unit: float,
) -> np.ndarray:
    (height, width), (colour, accent) = ink.shape, palette
    field = colour[:, None, None]
    if extra.gradient:
        other = pick(rng, (accent, colours.any_colour(rng), colours.nearby(rng, colour, 50)))
        share = colours.ramp(height, width, pick(rng, (0, math.pi / 2, math.pi / 2, 0.8)))
        share = 0.5 + 0.5 * np.cos(share * rng.uniform(4, 14))
        field = field + (colours.standing_out(rng, other, ground) - colour)[:, None, None] * share
    if extra.two_tone:
        other = colours.standing_out(rng, colours.any_colour(rng), ground)
        field = np.where(
            np.arange(width) < rng.uniform(0.3, 0.7) * width, field, other[:, None, None]
        )
    if extra.texture:
        grain = colours.clouds(rng, height, width, log_uniform(rng, 1, 8), pick(rng, (1, 1, 6)))
        field = field + (grain - 0.5) * rng.uniform(40, 160)
    if extra.bevel:
        relief = blurred(ink, max(0.7, 2 * unit))
        field = field + (
            _moved(relief, rng.uniform(0, 2 * math.pi), max(1, 2 * unit)) - relief
        ) * rng.uniform(150, 450)
    return np.clip(field, 0, 255)


def painted(
    lettering: Lettering,
    size: float,
    style: Style,
    extra: Flourishes,
    colour: np.ndarray,
    ground: np.ndarray,
    rng: Generator,
    accent: np.ndarray | None = None,
) -> Layer:
    """`size` is the text's height in pixels, and `ground` the colour that it will stand on.

    `accent` is a second colour, for its effects and its fill.
    """
    unit = size / PAPER_HEIGHT
    border, shadow = style.decoration and style.border, style.decoration and style.shadow
    glow, extrusion = style.decoration and extra.glow, style.decoration and extra.extrusion
    # Drawn whether used or not, so that changing one element changes nothing else.
    accents = [colours.any_colour(rng) for _ in range(4)]
    if accent is not None:
        accents[1:3] = accent, accent
    luck = rng.random(18).tolist()

    inner = (
        max(
            0.4 + 0.1 * style.border_width,
            BORDER_WIDTHS[style.border_width] * unit * (0.6 + 0.4 * luck[0]),
        )
        * border
    )
    if border and extra.thick_outline and not extra.hollow:
        inner += luck[10] ** 1.5 * 0.22 * size
    outer = inner + max(1, (1.5 + 3 * luck[1]) * unit) * (border and extra.double_outline)
    near, far = SHADOW_DISTANCES[style.shadow_distance]
    distance, softness = (
        (near + (far - near) * luck[2]) * unit + 0.3,
        SHADOW_SIGMAS[style.shadow_blur] * unit,
    )
    darkness = SHADOW_OPACITIES[style.shadow_opacity]
    if extra.far_shadow:
        distance, softness, darkness = distance * (1 + luck[11]), 0, min(1, darkness + luck[12])
    elif extra.soft_shadow:  # layout programs default to wider and fainter ones than the paper's
        distance, softness = distance * (1 + 0.6 * luck[8]), softness + (1.5 + 5 * luck[8]) * unit
        darkness *= 0.4 + 0.6 * luck[9]
    halo, depth = (2 + 9 * luck[3] ** 2) * unit, (3 + 18 * luck[4] ** 2) * unit
    reach = (
        outer * (2 if extra.mitred else 1)
        + extrusion * depth
        + max(shadow * (distance + 2.2 * softness), glow * 2.6 * halo)
    )
    margin = math.ceil(reach + 2 * BLUR_SIGMAS[style.blur])

    ink = cv2.copyMakeBorder(lettering.ink, *[margin] * 4, cv2.BORDER_CONSTANT) * np.float32(
        1 / 255
    )
    body = solid = _outlined(ink, outer, extra.mitred) if border else ink
    if extrusion:
        for step in np.linspace(0, depth, math.ceil(depth) + 1)[1:]:
            solid = np.maximum(solid, _moved(body, luck[5] * math.pi, step))
    planes = np.zeros((4, *ink.shape), np.float32)
    if glow:
        light = (accents[0], colour, colours.extreme_against(colour))[int(3 * luck[6])]
        _lay(planes, light, np.minimum(1, blurred(solid, halo) * (0.8 + 1.4 * luck[7])))
    if shadow:
        shade = (np.zeros(3, np.float32), accents[1], ground * 0.5)[style.shadow_colour]
        cast = blurred(_moved(solid, style.shadow_angle * math.pi / 4, distance), softness)
        _lay(planes, shade, cast * darkness)
    if extrusion:
        _lay(planes, colour * 0.45 if luck[6] < 0.6 else accents[1], solid)
    if border:
        edge = (colours.extreme_against(colour), accents[2], (ground + accents[2]) / 2)[
            style.border_colour
        ]
        edge = (
            edge
            if colours.contrast(edge, colour) > colours.MIN_CONTRAST
            else colours.extreme_against(colour)
        )
        if extra.double_outline:
            _lay(planes, accents[3], body)
        _lay(planes, edge, _outlined(ink, inner, extra.mitred) if extra.double_outline else body)
    if border and extra.hollow:
        planes *= 1 - ink
    else:
        # An outline that is centred on the letters' edge covers some of them.
        bitten = cv2.erode(ink, np.ones((2, 2), np.uint8)) if border and luck[13] < 0.2 else ink
        _lay(planes, _fill(rng, ink, (colour, accents[1]), ground, extra, unit), bitten)
    if extra.worn:
        wear = colours.clouds(rng, len(ink), ink.shape[1], 1 + 6 * luck[14] * unit)
        planes *= np.clip(1 + (wear - 0.3 - 0.3 * luck[15]) * 3, 0, 1)

    if style.blur:
        planes = np.stack([blurred(plane, BLUR_SIGMAS[style.blur]) for plane in planes])
    low, high = OPACITIES[style.opacity]
    planes *= (low + (high - low) * luck[7]) * (0.3 + 0.5 * luck[16] if extra.translucent else 1)
    lines = [line.mapped(1, (margin, margin)) for line in lettering.lines]
    return Layer(
        planes,
        [grown for line in lines for grown in line.grown(outer * 0.8 * luck[17])]
        if border
        else lines,
    )
