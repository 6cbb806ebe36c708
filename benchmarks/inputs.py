"""What is timed: the user's posters or drawn ones, a large photo, and pages full of words."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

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
