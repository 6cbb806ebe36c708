"""How often a redacted JPEG is the same file, byte for byte, whatever the secret was.

python -m experiments.leaks PHOTOS

`beside` is the hard case: other words share the secret's blocks.
"""

import io
from argparse import ArgumentParser
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from unletter.formats.frame import Frame
from unletter.formats.images import walk_images
from unletter.formats.registry import rewrite_file
from unletter.imaging.regions import Box, Region
from unletter.redaction.cover import covered

SIZE, FONT = (260, 130), ImageFont.load_default(15)


def _ground(kind: str, box: Box, photo: Path, rng: np.random.Generator) -> Image.Image:
    if kind == "photographic":
        return ImageOps.fit(Image.open(photo).convert("RGB"), (520, 390)).crop((130, 130, 390, 260))
    left, right = rng.uniform(170, 255, (2, 3))
    row = np.linspace(left, right if kind == "graded" else left, SIZE[0])
    image = Image.fromarray(np.tile(row, (SIZE[1], 1, 1)).astype(np.uint8))
    draw = ImageDraw.Draw(image)
    if kind == "ruled":
        for y in (box.top - 3, box.bottom + 2):
            draw.line((0, y, SIZE[0], y), (110, 110, 110))
        draw.line((box.left - 4, 0, box.left - 4, SIZE[1]), (110, 110, 110))
    if kind == "beside":
        draw.text((box.left - 2, box.top), "please call", "black", FONT, "ra")
        draw.text((box.right + 2, box.top), "today", "black", FONT)
    return image


def _redacted(
    ground: Image.Image, box: Box, kept: list[Region], quality: int, rng: np.random.Generator
) -> bytes:
    image, file = ground.copy(), io.BytesIO()
    colour = tuple(rng.integers(0, 140, 3).tolist())
    ImageDraw.Draw(image).text((box.left + 2, box.top), f"{rng.integers(10**12):012}", colour, FONT)
    image.save(file, "JPEG", quality=quality)

    def edit(frame: Frame) -> None:
        (plane,) = frame.planes()
        plane.put(*covered(plane.view, [Region(box.corners())], kept, plane.blocks))

    return rewrite_file(file.getvalue(), edit)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--count", type=int, default=40)
    given = parser.parse_args()
    photos, rng = list(walk_images(given.photos)), np.random.default_rng(0)
    for kind in ("flat", "graded", "photographic", "ruled", "beside"):
        same = dict.fromkeys((60, 75, 90), 0)
        for quality in (quality for quality in same for _ in range(given.count)):
            box = Box(0, 0, 112, 19).moved(*rng.integers((76, 46), (92, 62)).tolist())
            ground = _ground(kind, box, photos[rng.integers(len(photos))], rng)
            words = (box.moved(side * box.width, 0) for side in (-1, 1) if kind == "beside")
            kept = [Region(word.corners()) for word in words]
            files = {_redacted(ground, box, kept, quality, rng) for _ in range(2)}
            same[quality] += len(files) == 1
        print(kind, *(f"quality {quality}: {n} of {given.count};" for quality, n in same.items()))


if __name__ == "__main__":
    main()
