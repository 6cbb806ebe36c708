"""Small print among marks that must stay: a chart's axes, a table, a balloon, a picture.

Each paints on a canvas's label, and adds lines of about `size` pixels to the canvas.
"""

import math

import cv2
import numpy as np
from numpy.random import Generator

from unletter.imaging.regions import Box, bounding_box
from unletter.training.style import CHOICES, Style
from unletter_synth.rendering import colours, geometry, scenery
from unletter_synth.rendering.canvas import Canvas
from unletter_synth.rendering.chance import log_uniform, pick
from unletter_synth.rendering.fonts import Face
from unletter_synth.rendering.layout import Lettering, set_text
from unletter_synth.rendering.mechanisms import plain_lettering
from unletter_synth.rendering.paint import Flourishes, painted
from unletter_synth.rendering.phrases import ENDINGS, KANA, LONE, SQUARE_SCRIPTS, lone, phrase

NUMBER_FORMS = ("{:g}", "{:g}", "{:g}", "{:.1f}", "{:,.0f}", "{:g}%")


def _face(rng: Generator, canvas: Canvas, script: str) -> Face:
    return canvas.kit.fonts.choose(rng, script, int(rng.integers(2, CHOICES.font - 1)))[0]


def _paper_and_ink(rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    paper = np.full(3, pick(rng, (255, 255, 255, 245, 30)), np.float32)
    paper = colours.any_colour(rng) if rng.random() < 0.15 else paper
    ink = paper + (colours.extreme_against(paper) - paper) * pick(rng, (1, 1, 0.85, 0.6))
    return paper, ink


def _write(
    rng: Generator,
    canvas: Canvas,
    lettering: Lettering,
    ink: np.ndarray,
    place: tuple[float, float],
    anchor: tuple[float, float] = (0.5, 0.5),
    boxed: bool = True,
) -> None:
    """`anchor` is the point of the text's box that lies at `place`, in shares of its size."""
    box = bounding_box(lettering.lines)
    corner = np.subtract(place, np.multiply(anchor, (box.width, box.height))) - box[:2]
    layer = painted(lettering, box.height, Style(), Flourishes(), ink, ink, rng)
    spot = Box.of(lettering.ink).moved(*corner.round().astype(int).tolist())
    if canvas.is_free(spot.grown(-3)):
        canvas.lay(layer, spot, boxed=boxed)


def _line(rng: Generator, canvas: Canvas, ends: list, colour: np.ndarray, width: int) -> None:
    scenery.draw(canvas.label, rng, np.array(ends, float), colour, width, closed=False, flat=True)


def _plot(rng: Generator, canvas: Canvas, area: Box, size: float) -> None:
    colour, kind = colours.any_colour(rng), rng.random()
    xs = np.arange(area.left + size, area.right, size * log_uniform(rng, 0.6, 4))
    points = np.c_[xs, rng.uniform(area.top - size, area.bottom, len(xs))]
    radius, width = size * rng.uniform(0.2, 0.5), pick(rng, (0, 1, 2, 2))
    circle = np.array([(math.cos(a), math.sin(a)) for a in np.arange(16) * math.pi / 8])
    circle = pick(rng, (circle, circle, scenery.figure(rng, np.zeros(2), 1)))
    if 0.3 < kind < 0.45:  # markers that crowd along a line
        first, last = rng.uniform(area[:2], np.maximum(area[:2], area[2:]), (2, 2))
        points = np.linspace(first, last, int(rng.integers(3, 20)))
        radius *= rng.uniform(0.3, 1)
    for x, y in points if kind < 0.8 else ():
        if kind < 0.3:
            bar = Box(int(x - radius), int(y), int(x + radius), area.bottom)
            scenery.draw(canvas.label, rng, bar.corners(), colour)
        elif kind < 0.65:
            scenery.draw(canvas.label, rng, circle * radius + (x, y), colour, width)
        else:
            _line(rng, canvas, [(x - size, y), (x + size, y)], colour, 1)
            for end in (x - size, x, x + size):
                _line(rng, canvas, [(end, y - radius), (end, y + radius)], colour, 1)
    if kind > 0.8 and len(points) > 1:
        _line(rng, canvas, [*points], colour, max(1, width))


def add_chart(rng: Generator, canvas: Canvas, size: float) -> None:
    height, width = canvas.label.shape[:2]
    (paper, ink), face = _paper_and_ink(rng), _face(rng, canvas, "latin")
    canvas.label[:] = paper
    left, bottom = (rng.uniform((-0.2, 0.45), (0.6, 1.25)) * (width, height)).astype(int).tolist()
    axis, grid = (paper + (ink - paper) * share for share in (rng.uniform(0.35, 1), 0.15))
    tick, gap = size * rng.uniform(0.2, 0.55), 1 + size * rng.uniform(0.05, 0.35)
    stroke, gridded = pick(rng, (1, 1, 2)), rng.random() < 0.6
    labels: list[tuple[str, float, tuple[float, float], tuple[float, float]]] = []
    for upright, extent in ((True, bottom), (False, width - left)):
        form, first = pick(rng, NUMBER_FORMS), pick(rng, (0, 0, 0, 1, -2))
        unit, named = pick(rng, (1, 1, 1, 2, 5, 10, 0.5, 0.2, 50, 1000)), rng.random() < 0.2
        turn = 0 if upright else pick(rng, (0, 0, 0, 0, -math.pi / 2, -math.pi / 4))
        for number, at in enumerate(np.arange(0, extent, size * log_uniform(rng, 1.5, 6)).round()):
            x, y = (left, bottom - at) if upright else (left + at, bottom)
            if gridded:
                _line(rng, canvas, [(x, y), (width, y) if upright else (x, 0)], grid, stroke)
            _line(rng, canvas, [(x, y), (x - tick, y) if upright else (x, y + tick)], axis, stroke)
            text = form.format((first + number) * unit)
            text = phrase(rng, "latin", pick(rng, (1, 3, 3, 7)), face.number) if named else text
            place = (x - tick - gap, y) if upright else (x, y + tick + gap + 1)
            labels.append((text, turn, place, (1, 0.5) if upright else (0.5, 0)))
    _plot(rng, canvas, Box(left, 0, width, bottom), size)
    _line(rng, canvas, [(left, 0), (left, bottom), (width, bottom)], axis, stroke)
    for turn, place in (
        (-math.pi / 2, (left - size * rng.uniform(3, 5), bottom * rng.uniform(0.2, 0.8))),
        (0, (rng.uniform(left, width), bottom + size * rng.uniform(2.3, 3.2))),
    ):
        title = phrase(rng, "latin", pick(rng, (1, 1, 4, 12)), face.number)
        labels.append((title.lower(), turn, place, (0.5, 0.5)))
    for text, turn, place, anchor in labels:
        if -size < place[0] < width + size and -size < place[1] < height + size:
            lettering = plain_lettering(rng, face, [text], size)
            lettering = geometry.turned(lettering, turn) if turn else lettering
            _write(rng, canvas, lettering, ink, place, anchor)


def add_table(rng: Generator, canvas: Canvas, size: float) -> None:
    height, width = canvas.label.shape[:2]
    (paper, ink), script = (
        _paper_and_ink(rng),
        pick(rng, ("latin", canvas.kit.fonts.any_script(rng))),
    )
    face, rule = _face(rng, canvas, script), paper + (ink - paper) * pick(rng, (0.15, 0.3, 1))
    canvas.label[:] = paper
    pitch, span = size * log_uniform(rng, 1.25, 4), size * log_uniform(rng, 3, 14)
    xs, ys = (
        np.arange(-step * rng.random(), end, step) for step, end in ((span, width), (pitch, height))
    )
    for y in ys if rng.random() < 0.7 else ():
        _line(rng, canvas, [(0, y), (width, y)], rule, 1)
    for x in xs if rng.random() < 0.4 else ():
        _line(rng, canvas, [(x, 0), (x, height)], rule, 1)
    cells, indent = [(x, y + pitch / 2) for x in xs for y in ys], size * rng.uniform(0.25, 0.8)
    for x, y in rng.permutation(cells)[:14]:
        kind, room = rng.random(), (span - 2 * indent) / size
        if kind < 0.2:
            spot, colour = (
                np.array([x + indent + size / 2, y]),
                pick(rng, (ink, colours.any_colour(rng))),
            )
            scenery.paint_icon(
                canvas.label, rng, spot, size * rng.uniform(0.35, 0.6), colour, canvas.kit.icons
            )
            x, room = x + 1.3 * size, room - 1.3
        length = int(room * rng.uniform(0.4, 1) * (1 if script in SQUARE_SCRIPTS else 1.6))
        text = (
            lone(rng, script)
            if kind > 0.8 or length < 2
            else phrase(rng, script, length, face.number)
        )
        if face.drawable(text).strip():
            _write(
                rng,
                canvas,
                plain_lettering(rng, face, [text], size),
                ink,
                (x + indent, y),
                (0, 0.5),
            )


def _balloon_shape(rng: Generator, half: np.ndarray) -> np.ndarray:
    count, spiky = pick(rng, (28, 40, 64)), rng.random() < 0.25
    angles = np.arange(count) * 2 * math.pi / count
    reach = 1 + 0.04 * np.sin(3 * angles + rng.uniform(0, 6))
    reach[::2] += rng.uniform(0.05, 0.4, count // 2) * spiky
    reach[rng.integers(count)] += rng.uniform(0.2, 0.7)  # its tail
    circle = np.c_[np.cos(angles), np.sin(angles)]
    squareness = rng.uniform(0.4, 1)
    return (
        np.sign(circle)
        * np.abs(circle) ** squareness
        * reach[:, None]
        * half
        * (1 + 0.3 * squareness)
    )


def add_balloon(rng: Generator, canvas: Canvas, size: float) -> None:
    fonts, (height, width) = canvas.kit.fonts, canvas.label.shape[:2]
    script = (
        "japanese"
        if "japanese" in fonts.by_script and rng.random() < 0.45
        else fonts.any_script(rng)
    )
    face, square = _face(rng, canvas, script), script in SQUARE_SCRIPTS
    vertical = square and rng.random() < 0.75
    glossed = vertical and script == "japanese" and size > 12 and rng.random() < 0.6
    longest = rng.uniform(2, 8) * (1 if square else 2)
    texts = [
        phrase(rng, script, int(longest * rng.uniform(0.5, 1)), face.number)
        for _ in range(pick(rng, (1, 2, 2, 3, 4)))
    ]
    if rng.random() < 0.25:
        texts[-1] = pick(rng, (*ENDINGS[:6], "……", "――", "！？", "…!?", pick(rng, LONE)))
    texts = [text for text in texts if face.drawable(text).strip()] or ["?"]
    gap = rng.uniform(0.55, 0.8) if glossed else rng.uniform(0.1, 0.5)
    lettering = plain_lettering(
        rng, face, texts, size, gap=gap, vertical=vertical, centred=not vertical
    )
    box, centre = bounding_box(lettering.lines), rng.uniform(0.3, 0.7, 2) * (width, height)
    paper, ink = np.array([[255] * 3, [pick(rng, (0, 0, 30))] * 3], np.float32)[
        :: pick(rng, (1,) * 9 + (-1,))
    ]
    half = np.array([box.width, box.height]) / 2 + size * log_uniform(rng, 0.15, 1.2)
    shape = _balloon_shape(rng, half) + centre
    scenery.draw(canvas.label, rng, shape, paper, flat=True)
    if rng.random() < 0.7:
        scenery.draw(canvas.label, rng, shape, ink, pick(rng, (1, 1, 2, 3)), flat=True)
    before = len(canvas.lines)
    _write(rng, canvas, lettering, ink, tuple(centre))
    for column in canvas.lines[before:] if glossed else ():
        reading = "".join(pick(rng, KANA) for _ in range(rng.integers(1, 5)))
        small = plain_lettering(rng, face, [reading], size * 0.48, vertical=True)
        place = column.box.right + 1, column.box.top + 0.7 * rng.random() * column.box.height
        _write(rng, canvas, small, ink, place, (0, 0), boxed=rng.random() < 0.5)


def add_small_print(rng: Generator, canvas: Canvas, size: float) -> None:
    """A close-set block, as of a poster's credits, straight on the picture."""
    height, width = canvas.label.shape[:2]
    script = pick(rng, ("latin", "latin", canvas.kit.fonts.any_script(rng)))
    face, squeeze = _face(rng, canvas, script), pick(rng, (1, 1, 0.7, 0.5, 0.35))
    size, capitals = max(6, size * rng.uniform(0.4, 0.8) / squeeze**0.5), pick(rng, (True, False))
    longest = min(
        60,
        rng.uniform(0.4, 1.2) * width / size / squeeze * (1 if script in SQUARE_SCRIPTS else 1.7),
    )
    texts = [
        phrase(rng, script, int(longest * rng.uniform(0.6, 1)) + 2, face.number)
        for _ in range(min(int(height / size / 1.3), int(rng.integers(2, 7))))
    ]
    texts = [text.upper() if capitals else text for text in texts]
    flat = set_text(
        face, 40, texts, 99, gap=log_uniform(rng, 0.06, 0.5), centred=rng.random() < 0.6
    )
    place = rng.uniform(0.3, 0.7, 2) * (width, height)
    ground = np.array(cv2.mean(canvas.label)[:3], np.float32)
    ink = pick(
        rng,
        (
            colours.extreme_against(ground),
            colours.standing_out(rng, colours.any_colour(rng), ground),
        ),
    )
    _write(rng, canvas, geometry.rescaled(flat, size / 40 * squeeze, size / 40), ink, tuple(place))


FIGURES = (add_chart, add_table, add_balloon, add_balloon, add_small_print)
