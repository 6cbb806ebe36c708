"""Built-in sample posters, for trying things without images of one's own.

The photos ship with scikit-image and are CC0 or in the public domain.
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps
from skimage import data

PHOTOS = ("coffee", "rocket", "chelsea", "astronaut")
HEADLINES = (
    "FRESH COFFEE",
    "LAUNCH NIGHT",
    "Adopt a Friend",
    "Meet the Crew",
    "Summer Sale",
    "OPEN DAILY",
)
OFFERS = ("Save 25% today", "Tickets from $9", "Call 555-0142", "Free entry at 8")
PANELS = ("#c62828", "#1565c0", "#2e7d32", "#6a1b9a", "#ef6c00")
SIZE = (600, 400)


def sample_poster(number: int, shadow: int = 0) -> tuple[Image.Image, Image.Image]:
    """A poster, and the same without its text. The headline's `shadow` is in pixels."""
    rng = np.random.default_rng(number)
    clean = ImageOps.fit(Image.fromarray(getattr(data, PHOTOS[number % len(PHOTOS)])()), SIZE)
    x, y = int(rng.integers(150, 450)), int(rng.integers(325, 365))
    ImageDraw.Draw(clean).rounded_rectangle(
        (x - 130, y - 26, x + 130, y + 26), 26, PANELS[number % len(PANELS)]
    )
    poster = clean.copy()
    draw, headline = ImageDraw.Draw(poster), ImageFont.load_default(int(rng.integers(44, 60)))
    outline, place = int(rng.integers(1, 4)), (300, int(rng.integers(40, 70)))
    words = HEADLINES[number % len(HEADLINES)]
    for step in range(shadow, 0, -1):
        draw.text(
            (place[0] + step, place[1] + step),
            words,
            "#00838f",
            headline,
            "mm",
            stroke_width=outline,
        )
    draw.text(place, words, "#fff3c4", headline, "mm", stroke_width=outline, stroke_fill="#222222")
    draw.text((x, y), OFFERS[number % len(OFFERS)], "white", ImageFont.load_default(28), "mm")
    return poster, clean


def write_samples(folder: Path, numbers: range, shadow: int = 0) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for number in numbers:
        sample_poster(number, shadow)[0].save(folder / f"poster-{number:02}.png")


if __name__ == "__main__":
    write_samples(Path(sys.argv[1]), range(int(sys.argv[2])))
