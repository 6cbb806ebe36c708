"""Pairs from a renderer that shares no code with unletter's synthesis: ImageMagick.

python -m experiments.looks PHOTOS OUT --count N [--look neon]
"""

import io
import json
import random
import shlex
import subprocess
from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageEnhance, ImageFilter, ImageOps

from unletter.formats.images import read_rgb, walk_images
from unletter.runtime.atomic import replacing_folder

FONTS = ("Noto-Sans-Bold", "Noto-Serif-Bold", "Noto-Sans-Regular", "Noto-Serif-Display-Bold-Italic")
COLOURS = ("#ff2e97", "#19e6ff", "#7dff3a", "#ffb300", "#b967ff", "#ff4d2e", "#ffffff")
WORDS = (
    "open late live music night market fresh noodles coffee bar hotel vacancy tonight cinema "
    "dance club garden studio records pizza arcade motel jazz diner tickets welcome summer"
)
MARGIN = 48
# Each takes the letters, white on black, and leaves the finished layer.
COLOURED = "-background {colour} -alpha shape"
LOOKS = {
    "plain": COLOURED,
    "outline": (
        "-write mpr:ink -morphology Dilate Disk:{edge} -background #141414 -alpha shape "
        f"( mpr:ink {COLOURED} ) -composite"
    ),
    "shadow": (
        "-write mpr:ink -blur 0x{edge} -roll +{edge}+{edge} -evaluate multiply 0.8 "
        f"-background black -alpha shape ( mpr:ink {COLOURED} ) -composite"
    ),
    "emboss": (
        "-write mpr:ink -blur 0x2 -shade 135x30 -sigmoidal-contrast 8x50% "
        "( mpr:ink -morphology Dilate Disk:2 -blur 0x1 -evaluate multiply 0.75 ) "
        "-alpha off -compose CopyOpacity -composite"
    ),
    "glow": (
        f"-write mpr:ink -blur 0x{{glow}} -level 0,45% {COLOURED} "
        f"( mpr:ink -morphology Dilate Disk:2 -blur 0x2 {COLOURED} ) -composite "
        "( mpr:ink -background #fffaf2 -alpha shape ) -composite"
    ),
}
HARD_LOOKS = {  # the shipped eraser leaves much of these
    "neon": (
        f"-write mpr:ink -morphology Dilate Disk:2 -blur 0x{{haze}} -level 0,70% {COLOURED} "
        "( mpr:ink -background #fffaf2 -alpha shape ) -composite"
    ),
    "long-shadow": (
        "-write mpr:ink -morphology Dilate {long} -evaluate multiply 0.85 -background #15263f "
        f"-alpha shape ( mpr:ink {COLOURED} ) -composite"
    ),
    "contour": (
        "-write mpr:ink -morphology Dilate Disk:{far} -morphology EdgeOut Disk:2.5 -blur 0x0.6 "
        f"{COLOURED} ( mpr:ink -background #fffaf2 -alpha shape ) -composite"
    ),
    "block": (
        "-morphology Dilate Disk:1.5 -write mpr:ink -morphology Dilate {deep} -write mpr:solid "
        "-blur 0x2 -shade 60x35 +level-colors #3a1500,#d9822b mpr:solid -alpha off "
        "-compose CopyOpacity -composite -compose Over "
        "( mpr:ink -background #ffe9a8 -alpha shape ) -composite"
    ),
    "chalk": (
        "-write mpr:ink -morphology Dilate Disk:2 -spread {edge} -blur 0x0.5 "
        "( mpr:ink -blur 0x{haze} -evaluate multiply 1.2 ) -compose Screen -composite "
        "( mpr:ink -fill white -colorize 100 +noise Random -channel G -separate +channel "
        "-level 10%,60% ) -compose Multiply -composite -background #f4f1e8 -alpha shape"
    ),
}


def _diagonal(length: int, way: int) -> str:
    """A kernel that draws each pixel out downwards: to the right if `way` is 1, and else left."""
    rows = (["1" if x == y else "-" for x in range(length)][::way] for y in range(length))
    return f"{length}x{length}+{(length - 1) * (way < 0)}+0:{','.join(map(','.join, rows))}"


def _layer(rng: random.Random, look: str, text: str) -> Image.Image:
    size = rng.randint(28, 52)
    effect = (LOOKS | HARD_LOOKS)[look].format(
        long=_diagonal(size // 2, 1),
        deep=_diagonal(size // 3, -1),
        far=size // 5,
        colour=rng.choice(COLOURS),
        edge=max(2, size // 12),
        glow=round(size * 0.16, 1),
        haze=size / 4,
    )
    letters = f"-background black -fill white -font {rng.choice(FONTS)} -pointsize {size}"
    frame = f"-trim +repage -bordercolor black -border {MARGIN} -colorspace sRGB -alpha off"
    command = shlex.split(f"convert -seed 1 {letters} label:{text} {frame} {effect}")
    png = subprocess.run([*command, "-quality", "10", "PNG32:-"], check=True, capture_output=True)
    return Image.open(io.BytesIO(png.stdout))


def write_looks(
    photos: Sequence[Path],
    output: Path,
    count: int,
    looks: Sequence[str],
    size: tuple[int, int],
    defocus: bool = False,
) -> None:
    """`images/`, `labels/` and `boxes.txt`, with a line of text for each 128 pixels of height.

    `defocus` blurs the photo of every odd-numbered pair, as designers do behind lettering.
    """
    with replacing_folder(output) as folder:
        rows = []
        for name in ("images", "labels"):
            (folder / name).mkdir()
        for number in range(count):
            photo, look = photos[number % len(photos)], looks[number % len(looks)]
            rng, boxes = random.Random(f"{photo.name} {number}"), []
            label = ImageOps.fit(Image.fromarray(read_rgb(photo)), size)
            if defocus and number % 2:
                label = label.filter(ImageFilter.GaussianBlur(12))
            if look in ("glow", "neon", "chalk"):  # they are seen on the dark
                label = ImageEnhance.Brightness(label).enhance(0.55)
            image = label.copy()
            for row in range(size[1] // 128):
                text = rng.choice((str.upper, str.title))(rng.choice(WORDS.split()))
                layer = _layer(rng, look, text)
                width, height = (side - 2 * MARGIN for side in layer.size)
                left = rng.randint(16, max(16, size[0] - width - 16))
                top = 128 * row + 64 - height // 2 + rng.randint(-8, 8)
                image.paste(layer, (left - MARGIN, top - MARGIN), layer)
                x, y = (left - 3, left + width + 2), (top - 3, top + height + 2)
                points = [(x[0], y[0]), (x[1], y[0]), (x[1], y[1]), (x[0], y[1])]
                boxes.append({"transcription": text, "points": points})
            image.save(folder / f"images/{number:03}.png", compress_level=1)
            label.save(folder / f"labels/{number:03}.png", compress_level=1)
            rows.append(f"images/{number:03}.png\t{json.dumps(boxes)}\n")
        (folder / "boxes.txt").write_text("".join(rows), encoding="utf-8")


def shuffled_photos(folder: Path) -> list[Path]:
    photos = list(walk_images(folder))
    random.Random(0).shuffle(photos)
    return photos


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--count", type=int, required=True)
    parser.add_argument("--look", action="append", choices=LOOKS | HARD_LOOKS)
    given = parser.parse_args()
    if given.output.exists():
        parser.error(f"{given.output} exists already")
    chosen = given.look or list(LOOKS)
    write_looks(shuffled_photos(given.photos), given.output, given.count, chosen, (448, 384))
