"""What is timed: the user's posters or drawn ones, a large photo, and drawn pages."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps
from skimage import data

from unletter.formats.images import read_rgb, walk_images
from unletter_synth.material.posters import sample_poster

POSTER = (513, 750)
WORDS = [
    "the",
    "quick",
    "brown",
    "foxes",
    "jumped",
    "over",
    "seven",
    "lazy",
    "dogs",
    "while",
    "reading",
    "printed",
    "pages",
]


@dataclass(frozen=True)
class Bench:
    folder: Path
    """Scratch space; `posters/` in it holds the posters as PNG."""
    posters: list[np.ndarray]
    quick: bool
    """Tiny sizes, to see that it runs."""
    detectors: tuple[str, ...]
    footage: Path | None = None

    def size(self, full: int, quick: int) -> int:
        return quick if self.quick else full


def posters(folder: Path | None, count: int) -> Iterator[Image.Image]:
    if folder:
        for path in islice(walk_images(folder), count):
            yield ImageOps.fit(Image.fromarray(read_rgb(path)), POSTER)
        return
    for number in range(count):
        halves = (np.asarray(sample_poster(100 + 2 * number + half)[0]) for half in (0, 1))
        yield Image.fromarray(np.vstack([*halves])).resize(POSTER)


def photo(megapixels: float) -> Image.Image:
    """One scene at any size, with a sensor's grain."""
    width = round((1.5e6 * megapixels) ** 0.5)
    pixels = np.array(sample_poster(100)[0].resize((width, round(width / 1.5))))
    grain = np.random.default_rng(0).integers(0, 5, (*pixels.shape[:2], 1), np.uint8)
    return Image.fromarray(np.minimum(pixels, 250) + grain)


def page(words: int) -> np.ndarray:
    """A4 at 150 dots an inch, with that many words that stand apart."""
    image, font = Image.new("RGB", (1240, 1754), "#f6f3ea"), ImageFont.load_default(20)
    for number in range(words):
        place = 40 + number % 10 * 118, 30 + number // 10 * 34
        ImageDraw.Draw(image).text(place, WORDS[number % len(WORDS)], "#202020", font)
    return np.array(image)


def comic() -> np.ndarray:
    """Six panels of 580×560 pixels, each with a balloon."""
    image, font = Image.new("RGB", (1240, 1754), "white"), ImageFont.load_default(22)
    scenes, draw = (data.astronaut(), data.coffee(), data.chelsea()), ImageDraw.Draw(image)
    for number in range(6):
        left, top = 30 + number % 2 * 600, 20 + number // 2 * 577
        scene = ImageOps.fit(Image.fromarray(scenes[number % 3]), (580, 560))
        image.paste(ImageOps.posterize(scene, 3), (left, top))
        draw.ellipse((left + 20, top + 15, left + 300, top + 175), "white", "black", 2)
        rows = (" ".join(WORDS[number + row : number + row + 2]) for row in (0, 2, 4))
        draw.text((left + 160, top + 95), "\n".join(rows), "black", font, "mm", align="center")
    return np.array(image)


def screenshot(width: int, height: int) -> np.ndarray:
    """A striped table under a title bar. Every fifth cell holds an e-mail address."""
    image, font = Image.new("RGB", (width, height), "white"), ImageFont.load_default(16)
    draw, number = ImageDraw.Draw(image), 0
    draw.rectangle((0, 0, width, 56), "#24406b")
    draw.text((24, 18), "Customers and orders", "white", font)
    for top in range(72, height - 48, 48):
        draw.rectangle((16, top, width - 16, top + 48), "#f1f3f6" if top % 96 > 48 else "white")
        for left in range(32, width - 200, 310):
            first, second = (WORDS[(number := number + 1) % len(WORDS)] for _ in range(2))
            text = f"{first} {second}" if number % 10 else f"{first}@{second}.com"
            draw.text((left, top + 14), text, "#222", font)
    return np.array(image)
