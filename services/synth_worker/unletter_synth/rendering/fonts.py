"""The faces that synthesis can draw with, and what each of them covers."""

import io
import logging
import os
import zlib
from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate
from pathlib import Path

import numpy as np
from fontTools.ttLib import TTFont
from numpy.random import Generator
from PIL import ImageFont, features

from unletter.errors import UsageError
from unletter.training.style import CHOICES
from unletter_synth.rendering.chance import pick
from unletter_synth.rendering.phrases import PROBES, SCRIPT_SHARES

SUFFIXES = {".ttf", ".otf", ".ttc"}
SYSTEM_FOLDERS = (
    "/usr/share/fonts",
    "/usr/local/share/fonts",
    "~/.local/share/fonts",
    "~/.fonts",
    "/System/Library/Fonts",
    "/Library/Fonts",
    "~/Library/Fonts",
    "C:/Windows/Fonts",
)
SYMBOL_NAMES = {"alpha", "a60"}  # what Symbol and Dingbats faces put in place of "a"
PLANE = 0x10000


@dataclass(frozen=True, eq=False)
class Face:
    file: Path | bytes
    weight: int
    coverage: bytes
    """For each code point of the basic plane, 1 if the face has a glyph."""

    @cached_property
    def number(self) -> int:
        """Differs between faces, and is the same on any machine."""
        return zlib.crc32(
            self.file if isinstance(self.file, bytes) else os.fsencode(self.file.name)
        )

    def drawable(self, text: str) -> str:
        """The text without the characters that would come out as missing-glyph boxes."""
        return "".join(c for c in text if ord(c) < PLANE and self.coverage[ord(c)])


@lru_cache(maxsize=512)
def sized(face: Face, em: int, shaped: bool = False) -> ImageFont.FreeTypeFont:
    file = io.BytesIO(face.file) if isinstance(face.file, bytes) else face.file
    layout = ImageFont.Layout.RAQM if shaped else ImageFont.Layout.BASIC
    return ImageFont.truetype(file, em, layout_engine=layout)


def read_face(file: Path | bytes) -> Face | None:
    """None for a damaged, bitmap or symbol font."""
    logging.getLogger("fontTools").setLevel(logging.ERROR)
    try:
        with TTFont(
            io.BytesIO(file) if isinstance(file, bytes) else file, fontNumber=0, lazy=True
        ) as font:
            names = font.getBestCmap()
            weight = font["OS/2"].usWeightClass if "OS/2" in font else 400
        coverage = np.zeros(PLANE, np.uint8)
        coverage[[code for code, name in names.items() if code < PLANE and name != ".notdef"]] = 1
        face = Face(file, weight, coverage.tobytes())
        sized.__wrapped__(face, 48)
    except Exception:  # fontTools raises whatever its parser runs into
        return None
    return None if names.get(ord("a")) in SYMBOL_NAMES else face


def font_files(places: Sequence[str]) -> Iterator[Path]:
    for place in (Path(os.path.expanduser(place)) for place in places):  # noqa: PTH111 (never raises)
        paths = sorted(place.rglob("*")) if place.is_dir() else [place]
        yield from (path for path in paths if path.suffix.lower() in SUFFIXES and path.is_file())


def check_fonts(places: Sequence[str]) -> None:
    for place in places:
        if not any(map(read_face, font_files([place]))):
            raise UsageError(f"{place} holds no usable font (.ttf, .otf or .ttc)")


class Fonts:
    """The faces in `places`, or the system's; Pillow's own Latin face if none of them has Latin."""

    def __init__(self, places: Sequence[str] = ()):
        self._places = places or SYSTEM_FOLDERS

    @cached_property
    def by_script(self) -> dict[str, list[Face]]:
        """From light to heavy. Scripts that cannot be drawn are left out."""
        faces = sorted(
            filter(None, map(read_face, font_files(self._places))), key=lambda f: f.weight
        )
        found = {
            name: [f for f in faces if f.drawable(probe) == probe] for name, probe in PROBES.items()
        }
        if not features.check("raqm"):
            del found["arabic"]  # without shaping its letters would not join
        if not found["latin"]:
            builtin = ImageFont.load_default(48)
            assert isinstance(builtin, ImageFont.FreeTypeFont)
            found["latin"] = list(filter(None, [read_face(builtin.font_bytes)]))
        return {name: faces for name, faces in found.items() if faces}

    def any_script(self, rng: Generator) -> str:
        shares = [*accumulate(SCRIPT_SHARES[name] for name in self.by_script)]
        return list(self.by_script)[bisect(shares, rng.random() * shares[-1])]

    def choose(self, rng: Generator, script: str, choice: int) -> tuple[Face, float]:
        """A face from the `choice`-th twelfth by weight, and how far to embolden it, in ems.

        With fewer than twelve faces the emboldening keeps the choices apart.
        """
        faces = self.by_script[script]
        first = choice * len(faces) // CHOICES.font
        face = pick(rng, faces[first : max(first + 1, (choice + 1) * len(faces) // CHOICES.font)])
        extra = rng.uniform(0.01, 0.04) * (rng.random() < 0.2)
        return face, 0.004 * choice if len(faces) < CHOICES.font else extra
