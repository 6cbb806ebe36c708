"""The synthesis function F: a pair is a pure function of the image, the style and a seed."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from unletter.imaging.patches import TEXT_HEIGHT
from unletter.imaging.pixels import blurred, resized
from unletter.imaging.regions import Box, Region, bounding_box
from unletter.training.style import Mechanism, Style, random_style
from unletter_synth.material.study import Line, Study
from unletter_synth.rendering import scenery, tones
from unletter_synth.rendering.camera import Camera
from unletter_synth.rendering.canvas import Canvas, Pair
from unletter_synth.rendering.chance import log_uniform, pick
from unletter_synth.rendering.kit import Kit
from unletter_synth.rendering.layout import SynthesisFailed
from unletter_synth.rendering.mechanisms import text_size
from unletter_synth.rendering.paint import Flourishes

Seed = int | Sequence[int]
PAINTED_SHARE, TONE_SHARE, DRAWN_SHARE = 0.33, 0.11, 0.06
DEFOCUSED_SHARE = 0.08
BANNER_SHARE = 0.2
"""One long line that fills its panel nearly to the edges, as on buttons and posters."""
NEIGHBOUR_SHARE = 0.25
LINE_VIEW = (32, 64)


def _source_line(rng: Generator, study: Study, style: Style, lifted: Line | None) -> Line | None:
    if not len(study.blank_places):
        raise SynthesisFailed("text covers the whole image")
    if lifted:
        return lifted
    lines = study.replicable if style.mechanism == Mechanism.REPLICATE else study.lines
    if style.mechanism == Mechanism.REPLICATE and not lines:
        raise SynthesisFailed("the image has no text to replicate")
    return pick(rng, lines) if lines else None


def whole_pair(
    study: Study, style: Style, seed: Seed, kit: Kit, lifted: Line | None = None
) -> Pair:
    """The whole image, with up to five new pieces of text in one style, or of the `lifted` line."""
    rng = np.random.default_rng(seed)
    height, width = study.image.shape[:2]
    canvas = Canvas(study.image.copy(), study.real_text_mask, study, kit)
    for piece in rng.spawn(int(rng.integers(2, 6))):
        source = _source_line(piece, study, style, lifted)
        size = min(text_size(piece, style, source), min(height, width) / 4)
        room = min(0.8 * width, 12 * size), min(0.4 * height, 5 * size)
        places = study.blank_places[piece.integers(len(study.blank_places), size=24)]
        canvas.add_text(piece, style, source, size, room, places, lifted=bool(lifted))
    return canvas.pair(rng, style, Camera())


def window_at(place: np.ndarray, width: float, height: float, image: np.ndarray) -> Box:
    """A box of that shape around `place`, moved and shrunk if need be to lie in the image."""
    shrink = min(1, image.shape[0] / height, image.shape[1] / width)
    width, height = max(1, int(width * shrink)), max(1, int(height * shrink))
    left = min(max(0, int(place[0]) - width // 2), image.shape[1] - width)
    top = min(max(0, int(place[1]) - height // 2), image.shape[0] - height)
    return Box(left, top, left + width, top + height)


def _mirrored(rng: Generator, picture: np.ndarray) -> np.ndarray:
    """And recoloured."""
    return np.ascontiguousarray(
        cv2.flip(picture, int(rng.integers(-1, 2)))[..., rng.permutation(3)]
    )


def varied_ground(rng: Generator, picture: np.ndarray) -> np.ndarray:
    """More grounds than a few images have. The picture holds no text, and may be painted over."""
    if rng.random() < DEFOCUSED_SHARE:
        return blurred(picture, log_uniform(rng, 2, 12))
    if (kind := rng.random()) < PAINTED_SHARE:
        scenery.paint_ground(picture, rng)
    elif kind < PAINTED_SHARE + TONE_SHARE:
        tones.paint_tone(picture, rng)
    elif kind > 1 - DRAWN_SHARE:
        tones.paint_as_drawing(picture, rng)
    elif rng.random() < 0.4:
        picture = _mirrored(rng, picture)
    return np.ascontiguousarray(picture)


def crop_canvas(
    rng: Generator,
    study: Study,
    kit: Kit,
    height: int,
    width: int,
    scale: float,
    bare: bool = False,
) -> Canvas:
    """Nothing is painted on a `bare` one but text."""
    scale *= min(1, log_uniform(rng, 0.4, 2))  # small pictures have finer textures
    places = study.blank_places[rng.integers(len(study.blank_places), size=4)]
    if rng.random() < 0.5:  # captions and watermarks do not look for a calm place
        places[0] = rng.random(2) * study.image.shape[1::-1]
    for place in places:
        window = window_at(place, width / scale, height / scale, study.image)
        if cv2.mean(study.real_text_mask[window.slices])[0] < 25:
            break
    label = resized(study.image[window.slices], width, height)
    real = cv2.compare(resized(study.real_text_mask[window.slices], width, height), 0, cv2.CMP_GT)
    if not real.any() and (not bare or rng.random() < 0.5):
        label = (_mirrored if bare else varied_ground)(rng, label)
    return Canvas(label, real, study, kit, bare)


def _add_neighbour(rng: Generator, canvas: Canvas) -> None:
    """A line in another look, as close above or below as it fits, and often on a panel."""
    height, width = canvas.label.shape[:2]
    first, size = (
        bounding_box(canvas.lines),
        log_uniform(rng, 9, 26),
    )
    steps = size / 2 + np.arange(2, 20, 2)
    rows = first.top - steps if first.top > height - first.bottom else first.bottom + steps
    places = np.c_[np.full(len(rows), rng.uniform(0.35, 0.65) * width), rows]
    style = random_style(rng, can_replicate=False, plainness=0.9)._replace(decoration=0)
    canvas.add_text(rng, style, None, size, (1.4 * width, size), places, rng.random() < 0.5)


def crop_pair(
    study: Study,
    style: Style,
    seed: Seed,
    kit: Kit,
    height: int,
    width: int,
    lifted: Line | None = None,
    extra: Flourishes | None = None,
    bare: bool = False,
) -> Pair:
    """A crop around new text, at the scale at which the compact eraser would be shown it."""
    rng = np.random.default_rng(seed)
    source = _source_line(rng, study, style, lifted)
    size = max(text_size(rng, style, source) for _ in range(1 + bare))
    scale = min(1, TEXT_HEIGHT * log_uniform(rng, 0.55, 1.05) / size)
    centre = np.array([width, height]) / 2
    banner = rng.random() < BANNER_SHARE and not (extra or bare)
    room = (pick(rng, (1, 2.2)) * width, size * scale) if banner else (1.15 * width, 1.05 * height)
    for _ in range(3):
        canvas = crop_canvas(rng, study, kit, height, width, scale, bare)
        places = centre + rng.normal(0, (0.3, 0.2), (4, 2)) * centre
        if canvas.add_text(
            rng, style, source, size * scale, room, places, banner, bool(lifted), extra
        ):
            if rng.random() < NEIGHBOUR_SHARE:
                _add_neighbour(rng, canvas)
            break
    return canvas.pair(rng, style, Camera.draw(rng, height, width))


def line_view(rng: Generator, image: np.ndarray, line: Region, thickness: float) -> np.ndarray:
    """What D_text sees: a stretch of the line, scaled to be `thickness` pixels high."""
    height, width = LINE_VIEW
    scale = thickness / line.thickness
    anchor = line.polygon[rng.integers(len(line.polygon))] * 0.3 + line.polygon.mean(0) * 0.7
    window = window_at(anchor, width / scale, height / scale, image)
    return resized(image[window.slices], width, height)


def line_views(study: Study, pair: Pair, seed: Seed) -> np.ndarray:
    """(2, H, W, 3): a real line and the new one. Both are scaled down, to the same height."""
    rng = np.random.default_rng(seed)
    real, new = pick(rng, study.lines).region, pair.lines[0]
    new = (new.grown(0.06 * new.thickness) or [new])[0]  # detectors leave a margin
    thickness = 0.85 * min(real.thickness, new.thickness, 0.9 * LINE_VIEW[0])
    return np.stack(
        [line_view(rng, study.image, real, thickness), line_view(rng, pair.image, new, thickness)]
    )
