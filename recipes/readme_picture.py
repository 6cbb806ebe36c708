"""Draws `docs/before-after.jpg`: a sample poster, and what the shipped weights make of it."""

from pathlib import Path

from PIL import Image

import unletter
from unletter_synth.material.posters import SIZE, sample_poster

GAP = 8


def main() -> None:
    width, height = SIZE
    sheet = Image.new("RGB", (2 * width + GAP, height), "white")
    poster, _ = sample_poster(1)
    sheet.paste(poster, (0, 0))
    sheet.paste(unletter.erase(poster), (width + GAP, 0))
    sheet.save(Path(__file__).parents[1] / "docs/before-after.jpg", quality=88)


if __name__ == "__main__":
    main()
