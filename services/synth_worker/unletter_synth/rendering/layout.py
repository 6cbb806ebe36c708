"""Setting text in lines, columns and paragraphs, from cached glyphs."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from unletter.imaging.pixels import spread
from unletter.imaging.regions import Box, Region
from unletter_synth.rendering.fonts import Face, sized
from unletter_synth.rendering.phrases import is_arabic

LEAST_LINE = (0.62, 0.5)
"""In ems, across and along: a line of dots or a lone "1" is boxed as other characters are."""
TURNED_IN_COLUMNS = "ー―—…〜-()「」"
UNIT_OUTLINE = np.array([(x / 8, 0) for x in range(9)] + [(1 - x / 8, 1) for x in range(9)])


class SynthesisFailed(Exception):
    """No pair can be made of this image, style and seed."""


@dataclass(frozen=True)
class Lettering:
    ink: np.ndarray
    """(H, W) uint8 coverage."""
    lines: list[Region]
    """Tight around the ink of each line."""


class Glyph(NamedTuple):
    ink: np.ndarray
    box: Box
    advance: float


@lru_cache(maxsize=30_000)
def glyph(face: Face, em: int, token: str) -> Glyph:
    """A character, or an Arabic word, placed relative to the pen on the baseline."""
    font = sized(face, em, is_arabic(token))
    box = Box(*map(int, font.getbbox(token, anchor="ls")))
    picture = Image.new("L", (box.width, box.height))
    ImageDraw.Draw(picture).text((-box.left, -box.top), token, 255, font, anchor="ls")
    return Glyph(np.asarray(picture), box, font.getlength(token))


def _tokens(text: str) -> list[str]:
    return (
        [t for word in reversed(text.split()) for t in (word, " ")]
        if is_arabic(text)
        else list(text)
    )


def _set_line(
    face: Face, em: int, text: str, length: float, tracking: float, vertical: bool
) -> np.ndarray:
    """The ink of as much of `text` as fits in `length` pixels, and of one glyph at least."""
    placed: list[tuple[np.ndarray, Box]] = []
    pen = 0.0
    for token in _tokens(text):
        ink, box, advance = glyph(face, em, token)
        if vertical and token in TURNED_IN_COLUMNS:
            ink, (left, top, right, bottom) = np.rot90(ink, -1), box
            box = Box(-bottom, left, -top, right).moved(
                round(advance / 2 - 0.38 * em), -round(0.88 * em)
            )
        if placed and pen + (em if vertical else advance) > length:
            break
        if ink.size and not token.isspace():
            spot = (-round(advance / 2), round(pen)) if vertical else (round(pen), 0)
            placed.append((ink, box.moved(*spot)))
        pen += (em if vertical else advance) + tracking * em
    if not placed:
        raise SynthesisFailed("the font draws nothing of the text")
    lefts, tops, rights, bottoms = zip(*(box for _, box in placed), strict=True)
    left, top = min(lefts), min(tops)
    size = np.array([max(bottoms) - top, max(rights) - left])
    spare = np.maximum(0, np.multiply(LEAST_LINE, em)[:: -1 if vertical else 1] - size).astype(int)
    line, top, left = np.zeros(size + spare, np.uint8), top - spare[0] // 2, left - spare[1] // 2
    for ink, box in placed:
        target = line[box.moved(-left, -top).slices]
        np.maximum(target, ink, out=target)
    return line.T if vertical else line


def _outline(box: Box, vertical: bool) -> Region:
    """With points along the long sides, so that it can be bent."""
    points = UNIT_OUTLINE * (box.width - 1, box.height - 1) + box[:2]
    return Region(np.ascontiguousarray(points[:, ::-1] if vertical else points, np.float32))


def set_text(
    face: Face,
    em: int,
    texts: list[str],
    length: float,
    *,
    tracking: float = 0.0,
    gap: float = 0.2,
    embolden: float = 0.0,
    vertical: bool = False,
    centred: bool = True,
) -> Lettering:
    """One line for each of `texts`. `length`, `tracking`, `gap` and `embolden` are in ems."""
    lines = [
        _set_line(face, em, face.drawable(text), length * em, tracking, vertical) for text in texts
    ]
    margin, leading = int(embolden * em) + 3, round(gap * em)
    width = max(line.shape[1] for line in lines)
    height = sum(line.shape[0] + leading for line in lines) - leading
    ink = np.zeros((height + 2 * margin, width + 2 * margin), np.uint8)
    outlines, top = [], margin
    for line in lines:
        box = Box.of(line).moved(margin + centred * (width - line.shape[1]) // 2, top)
        ink[box.slices] = line
        outlines.append(_outline(box.grown(round(embolden * em)), vertical))
        top = box.bottom + leading
    if embolden:
        ink = spread(ink, embolden * em)
    return Lettering(np.ascontiguousarray(ink.T) if vertical else ink, outlines)
