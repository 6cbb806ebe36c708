"""Pairs in uniform styles, written to disk: the paper's SynthRC."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from unletter.datasets.annotations import Source
from unletter.errors import UnletterError, UsageError
from unletter.formats.images import png_bytes
from unletter.runtime.atomic import write_atomically
from unletter.runtime.threads import side_by_side
from unletter.training.settings import Settings
from unletter.training.style import random_style
from unletter_synth.material.library import Library
from unletter_synth.material.study_cache import StudyCache
from unletter_synth.rendering.kit import Kit
from unletter_synth.rendering.layout import SynthesisFailed
from unletter_synth.samples.pairs import whole_pair

FORMAT_VERSION = 1
ATTEMPTS = 30
STUDIES = ".studies"
FOLDERS = {
    "images": "image",
    "labels": "label",
    "masks": "stroke_mask",
    "regions": "region_mask",
    "real_text": "real_text_mask",
}


@dataclass
class Written:
    failures: int
    skipped: dict[str, str]


def check_output(output: Path) -> None:
    """Pairs of two runs must not mix, and a user's own `images/` must not be written into."""
    if output.is_file():
        raise UsageError(f"{output} is a file")
    for name in (*FOLDERS, "pairs.jsonl"):
        if (output / name).exists():
            raise UsageError(f"{output / name} exists already; choose a new folder")


def _write_png(path: Path, pixels: np.ndarray) -> None:
    write_atomically(path, png_bytes(pixels))


def write_pairs(
    sources: Sequence[Source], settings: Settings, output: Path, count: int
) -> Iterator[Written]:
    """Write `count` pairs and `pairs.jsonl`, yielding after each."""
    library = Library(
        sources, StudyCache(Path(settings.cache or output / STUDIES), settings), settings.seed
    )
    kit, position = Kit(settings.fonts), 0
    output.mkdir(parents=True, exist_ok=True)
    with (output / "pairs.jsonl").open("w", encoding="utf-8") as index:
        for number in range(count):
            for failures in range(ATTEMPTS):
                source, study = library.study(position)
                position += 1
                seed = [settings.seed, number, failures]
                style = random_style(np.random.default_rng([*seed, 1]), bool(study.replicable))
                try:
                    pair = whole_pair(study, style, seed, kit)
                    break
                except SynthesisFailed as failure:
                    reason = failure
            else:
                raise UnletterError(f"synthesis failed {ATTEMPTS} times in a row: {reason}")
            name = f"{number:06}.png"
            files = {output / f / name: getattr(pair, plane) for f, plane in FOLDERS.items()}
            side_by_side([partial(_write_png, *file) for file in files.items()], threads=0)
            record = {
                "format_version": FORMAT_VERSION,
                "name": name,
                "source": str(source.path),
                "seed": seed,
            }
            index.write(json.dumps(record | {"style": style._asdict()}) + "\n")
            yield Written(failures, library.newly_skipped())
