"""A run's images and their boxes as files, which workers read by position.

Nothing is loaded up front, so a worker's memory and start-up time do not grow with their number.
"""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

import msgpack
import numpy as np

from unletter.datasets.annotations import Source
from unletter.imaging.regions import Region

HELD_OUT_SHARE = 0.15
FEWEST_TO_SPLIT = 4


def _packed(source: Source) -> bytes:
    boxes = source.regions and [(r.polygon.tobytes(), r.text) for r in source.regions]
    return msgpack.packb((bytes(source.path), boxes, source.label and bytes(source.label)))


def _unpacked(record: bytes) -> Source:
    path, boxes, label = msgpack.unpackb(record)
    regions = (
        Region(np.frombuffer(xy, np.float32).reshape(-1, 2), text) for xy, text in boxes or ()
    )
    return Source(
        Path(os.fsdecode(path)),
        None if boxes is None else tuple(regions),
        label and Path(os.fsdecode(label)),
    )


class SourceFile(Sequence[Source]):
    """On disk: where each record starts and the last one ends, as int64; then the records."""

    def __init__(self, path: Path, sources: Sequence[Source]):
        records = [*map(_packed, sources)]
        starts = np.cumsum([8 * (len(records) + 1), *map(len, records)], dtype=np.int64)
        path.write_bytes(starts.tobytes() + b"".join(records))
        self.path, self._count = path, len(records)

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Any) -> Any:
        with self.path.open("rb") as file:
            file.seek(8 * range(self._count)[index])
            start, end = np.frombuffer(file.read(16), np.int64).tolist()
            file.seek(start)
            return _unpacked(file.read(end - start))


def _split(sources: Sequence[Source], most: int) -> tuple[list[Source], list[Source]]:
    """Those to learn from, and those to hold out. Names decide, so a resumed run splits alike."""
    count = min(most, round(HELD_OUT_SHARE * len(sources))) * (len(sources) >= FEWEST_TO_SPLIT)
    ranked = sorted(sources, key=lambda s: hashlib.sha256(os.fsencode(s.path.name)).digest())
    return ranked[count:], ranked[:count]


@dataclass(frozen=True)
class Material:
    """What a run learns from, and what it is checked on."""

    images: Sequence[Source]
    held_out: Sequence[Source] = ()
    pairs: Sequence[Source] = ()
    """These have retouched labels."""
    held_out_pairs: Sequence[Source] = ()

    def stored(self, folder: Path) -> Self:
        names = (field.name for field in fields(self))
        return type(self)(*(SourceFile(folder / name, getattr(self, name)) for name in names))


def material_of(images: Sequence[Source], pairs: Sequence[Source], most_held_out: int) -> Material:
    """An image that is among the pairs too goes with its pair."""
    learnt, checked = _split(pairs, most_held_out)
    paired = {source.path for source in pairs}
    own, held_out = _split([s for s in images if s.path not in paired], most_held_out)
    if len(own) + len(held_out) < len(images):
        own, held_out = own + learnt, held_out + checked
    return Material(own, held_out, learnt, checked)
