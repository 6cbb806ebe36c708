"""Test pictures with known grounds, drawn by Pillow alone: they share no code with synthesis."""

import io
import subprocess
import sys
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from unletter.imaging.regions import Box
from waiting import HANG_S

LINES = [("Summer Sale Today", 36, (24, 30)), ("Call 555 0142", 30, (40, 130))]


class Picture(NamedTuple):
    image: np.ndarray
    ground: np.ndarray
    boxes: list


def gradient(seed, size):
    rng = np.random.default_rng(seed)
    left, right = rng.uniform(150, 245, (2, 3))
    row = np.linspace(left, right, size[0]).round().astype(np.uint8)
    return np.tile(row, (size[1], 1, 1))


def lettered(seed=0, size=(400, 220), lines=LINES, ground=None, fill=(20, 30, 90), **style):
    ground = gradient(seed, size) if ground is None else ground
    image, boxes = Image.fromarray(ground), []
    draw = ImageDraw.Draw(image)
    for text, height, place in lines:
        font = ImageFont.load_default(height)
        draw.text(place, text, fill, font, **style)
        boxes.append(Box(*map(int, draw.textbbox(place, text, font))).grown(3))
    return Picture(np.array(image), ground, boxes)


def psnr(first, second):
    return 10 * np.log10(255**2 / max(np.mean((np.float64(first) - second) ** 2), 1e-9))


def saved(image, file_format, **options):
    buffer = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(
        buffer, file_format, **options
    )
    return buffer.getvalue()


def loaded(content):
    return Image.open(io.BytesIO(content))


def command(*arguments):
    return [sys.executable, "-m", "unletter", *map(str, arguments)]


def run(*arguments, **options):
    return subprocess.run(
        command(*arguments), capture_output=True, text=True, timeout=HANG_S, **options
    )
