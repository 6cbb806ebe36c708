"""STE's two ways to make text: customisation renders it, replication copies the image's own."""

from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from unletter.imaging.pixels import blurred, scaled
from unletter.imaging.regions import Box, Region
from unletter.training.style import Mechanism, Style
from unletter_synth.material.lifting import Lifted
from unletter_synth.material.study import Line, Study
from unletter_synth.rendering import colours, geometry
from unletter_synth.rendering.chance import log_uniform, pick
from unletter_synth.rendering.fonts import Face, Fonts
from unletter_synth.rendering.layout import Lettering, SynthesisFailed, set_text
from unletter_synth.rendering.paint import Layer
from unletter_synth.rendering.phrases import SQUARE_SCRIPTS, exclamation, lone, phrase, script_of

SIZE_STEP = (3, 14)
MIN_SIZE = 8
OWN_CONTENT_SHARE = 0.4
LONE_SHARE, WOBBLED_SHARE, TURNED_SHARE = 0.07, 0.04, 0.05


def text_size(rng: Generator, style: Style, source: Line | None) -> float:
    """In the image's pixels: smaller than the source line, the same, or larger."""
    usual, step = log_uniform(rng, 10, 80), rng.uniform(*SIZE_STEP)
    size = source.region.thickness * 0.9 if source else usual
    choice = 1 if style.mechanism == Mechanism.REPLICATE else style.size
    return max(MIN_SIZE + choice, size + (choice - 1) * step)


def text_colour(
    rng: Generator, style: Style, study: Study, source: Line | None, ground: np.ndarray
) -> np.ndarray:
    """The source line's colour, black or white against the place, or any that shows on it."""
    first, second = colours.any_colour(rng), colours.any_colour(rng)
    plain = colours.nearby(rng, colours.extreme_against(ground), 14)
    own = pick(rng, study.lines).text_colour if source is None and study.lines else first
    return colours.standing_out(
        rng, (source.text_colour if source else own, plain, second)[style.colour], ground
    )


def lettering(
    rng: Generator,
    fonts: Fonts,
    style: Style,
    source: Line | None,
    size: float,
    room: tuple[float, float],
    exclaimed: bool = False,
) -> Lettering:
    """Shaped ink whose lines are about `size` pixels high, and fit in `room` (width, height).

    What is `exclaimed` is a comic's sound effect: short, and drawn by hand.
    """
    own = source.content if source and rng.random() < OWN_CONTENT_SHARE else ""
    script = (
        script_of(source.content)
        if source and source.content and (own or rng.random() < 0.5)
        else ""
    )
    if script not in fonts.by_script:
        script, own = fonts.any_script(rng), ""
    face, embolden = fonts.choose(rng, script, style.font)
    upright = script in SQUARE_SCRIPTS
    vertical = script != "arabic" and rng.random() < (
        0.7 if source and source.vertical else 0.15 if upright else 0.01
    )
    vertical = vertical and room[1] > 1.5 * size
    quarters = pick(rng, (1, 1, 2, 3, 3)) * (rng.random() < TURNED_SHARE and room[1] > 2 * size)
    along, across = room[::-1] if vertical != quarters % 2 else room
    rows = max(1, min(pick(rng, (1, 1, 1, 1, 1, 2, 2, 3, 5)), int(across / size / 1.3)))
    # Capitals and lower case fill about three quarters of an em; ideographs nearly all of it.
    em_px, stretch = (
        size / (0.95 if upright else 0.78),
        pick(rng, (1, 1, 1, 1, log_uniform(rng, 0.6, 1.3), log_uniform(rng, 0.35, 1.6))),
    )
    length = along / em_px / (1 if vertical else stretch) * min(1, rng.uniform(0.25, 1.5))
    texts = [
        phrase(
            rng,
            script,
            int(length * rng.uniform(0.7, 1.2) * (1 if upright else 2)) + 1,
            face.number,
        )
        for _ in range(rows)
    ]
    if rng.random() < LONE_SHARE:
        texts = [lone(rng, script)]
    if exclaimed:
        texts = [exclamation(rng, script)]
    if own and face.drawable(own) == own:
        texts[0] = own
    em = 40 if em_px < 48 else 112
    flat = set_text(
        face,
        em,
        texts,
        length,
        tracking=embolden + pick(rng, (0, 0, 0, -0.04, 0.06, rng.uniform(0, 0.5))),
        gap=rng.uniform(0.08, 0.5),
        embolden=embolden,
        vertical=vertical,
        centred=rng.random() < 0.6,
    )
    if rng.random() < (0.8 if exclaimed else WOBBLED_SHARE):
        flat = geometry.wobbled(flat, rng, em)
    scale = em_px / em
    ink = geometry.rescaled(geometry.shaped(flat, style, rng), scale * stretch, scale)
    return geometry.turned(ink, quarters * np.pi / 2) if quarters else ink


def plain_lettering(
    rng: Generator, face: Face, texts: list[str], em_px: float, **layout: Any
) -> Lettering:
    """Small print as screens show it: hinted at its own size, or scaled down."""
    em = 40 if em_px > 24 or rng.random() < 0.4 else round(em_px)
    flat = set_text(face, em, texts, 99, **layout)
    return geometry.rescaled(flat, em_px / em, em_px / em) if em == 40 else flat


def transplant(rng: Generator, source: Lifted, size: float, room: tuple[float, float]) -> Layer:
    """A lifted line at `size`, now and then mirrored; a part of it if it is longer than `room`."""
    core, frame = source.core, Box.of(source.pixels)
    scale = size / min(core.width, core.height)
    width, height = (max(round(side / scale), min(frame[2:])) for side in room)
    left, top = (
        int(rng.integers(max(0, n) + 1)) for n in (frame.width - width, frame.height - height)
    )
    part = Box(left, top, left + width, top + height).within(frame)
    if not (core := core.within(part).moved(-left, -top)).area:
        raise SynthesisFailed("the part of the lifted line holds no letters")
    if is_mirrored := rng.random() < 0.5:
        core = core._replace(left=part.width - core.right, right=part.width - core.left)

    def planar(pixels: np.ndarray) -> np.ndarray:
        pixels = cv2.cvtColor(pixels[part.slices], cv2.COLOR_RGBA2mRGBA)
        pixels = scaled(cv2.flip(pixels, 1) if is_mirrored else pixels, scale)
        return np.ascontiguousarray(
            (pixels / np.array((1, 1, 1, 255), np.float32)).transpose(2, 0, 1)
        )

    outline = Region(core.corners()).mapped(scale)
    # A detector's box has a margin, and the canvas adds one of its own.
    lines = (outline.grown(-0.08 * size) or [outline])[:1]
    return Layer(
        planar(source.pixels), lines, None if source.panel is None else planar(source.panel)
    )


def replica(rng: Generator, source: Line, size: float, room: tuple[float, float]) -> Layer:
    """The source line's strokes at `size`; a part of it if the whole does not fit in `room`."""
    assert source.cutout is not None
    cutout = source.cutout
    scale = size / min(cutout.shape[:2])
    for axis, limit in ((1, room[0]), (0, room[1])):
        keep = max(min(cutout.shape[:2]), int(limit / scale))
        start = int(rng.integers(max(0, cutout.shape[axis] - keep) + 1))
        cutout = cutout[:, start : start + keep] if axis else cutout[start : start + keep]
    alpha = blurred(cutout[..., 3] * np.float32(1 / 255), 0.5)
    weighted = cutout[..., :3] * alpha[..., None]
    layer = scaled(np.dstack([weighted, alpha]), scale)
    x, y, width, height = cv2.boundingRect((layer[..., 3] > 0.3).astype(np.uint8))
    outline = Region(Box(x, y, x + max(2, width), y + max(2, height)).corners())
    return Layer(np.ascontiguousarray(layer.transpose(2, 0, 1)), [outline])
