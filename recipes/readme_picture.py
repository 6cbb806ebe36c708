"""Draws `docs/before-after.jpg`: four kinds of text, and what the shipped weights make of them."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps
from skimage import data

import unletter
from unletter_synth.material.posters import sample_poster

SIZE, GAP = (400, 300), 6


def lettered(ground: np.ndarray, *lines: tuple[str, int, int], **style: Any) -> Image.Image:
    """Each line is its words, its height and the row of its middle."""
    picture = ImageOps.fit(Image.fromarray(ground), SIZE).convert("RGBA")
    draw = ImageDraw.Draw(ink := Image.new("RGBA", SIZE))
    for words, height, row in lines:
        font = ImageFont.load_default(height)
        draw.text((SIZE[0] / 2, row), words, font=font, anchor="mm", **style)
    return Image.alpha_composite(picture, ink).convert("RGB")


def main() -> None:
    outlined = {"fill": "white", "stroke_width": 3, "stroke_fill": "black"}
    pictures = [
        ImageOps.fit(sample_poster(1)[0], SIZE),
        lettered(data.coffee(), ("BUT FIRST, COFFEE", 34, 268), **outlined),
        lettered(data.chelsea(), ("Preview", 84, 160), fill=(255, 255, 255, 120), stroke_width=2),
        lettered(data.gravel(), ("Open daily", 48, 120), ("9 to 5", 40, 180), **outlined),
    ]
    width, height = (side + GAP for side in SIZE)
    sheet = Image.new("RGB", (len(pictures) * width - GAP, 2 * height - GAP), "white")
    for column, picture in enumerate(pictures):
        sheet.paste(picture, (column * width, 0))
        sheet.paste(unletter.erase(picture), (column * width, height))
    sheet.save(Path(__file__).parents[1] / "docs/before-after.jpg", quality=88)


if __name__ == "__main__":
    main()
