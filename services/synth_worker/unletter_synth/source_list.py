"""A run's images and their boxes as a file, which a worker reads whenever it starts."""

import os
from collections.abc import Sequence
from pathlib import Path

import msgpack
import numpy as np

from unletter.annotations import Source
from unletter.files import write_atomically
from unletter.regions import Region


def write_sources(path: Path, sources: Sequence[Source]) -> None:
    def boxes(source: Source) -> list | None:
        return (
            None
            if source.regions is None
            else [(r.polygon.tobytes(), r.text) for r in source.regions]
        )

    write_atomically(path, msgpack.packb([(os.fsencode(s.path), boxes(s)) for s in sources]))


def read_sources(path: Path) -> list[Source]:
    def region(points: bytes, text: str | None) -> Region:
        return Region(np.frombuffer(points, np.float32).reshape(-1, 2), text)

    return [
        Source(
            Path(os.fsdecode(name)), None if boxes is None else tuple(region(*box) for box in boxes)
        )
        for name, boxes in msgpack.unpackb(path.read_bytes())
    ]
