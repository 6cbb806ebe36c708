"""Frames of the videos among a run's inputs, kept as pictures so that they are studied as such."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

from unletter.datasets.annotations import Source
from unletter.errors import ImageError
from unletter.formats.folders import walk
from unletter.formats.images import png_bytes
from unletter.formats.registry import named_container, open_video
from unletter.imaging.pixels import as_bytes
from unletter.imaging.regions import Box
from unletter.runtime.atomic import write_atomically
from unletter.runtime.console import say

MOST_FRAMES, LEAST_APART_S = 240, 2.0
"""Of all videos together, though each gives one; and within a video."""


def videos_in(place: Path, *skip: Path) -> list[Path]:
    paths = (e.path for e in walk(place, *skip) if not e.reason) if place.is_dir() else [place]
    return [path for path in paths if named_container(path)]


def _sampled(path: Path, most: int, folder: Path) -> list[Source]:
    video, state = open_video(path), path.stat()
    count = max(1, min(most, int(video.seconds / LEAST_APART_S)))
    key = os.fsencode(f"{path.resolve()} {state.st_size} {state.st_mtime_ns} {count}")
    places = [folder / f"{hashlib.sha256(key).hexdigest()[:12]}-{n}.png" for n in range(count)]
    for number, place in enumerate(places):
        if not place.exists():
            frame = video.frame_at((number + 0.5) / count * video.seconds)
            write_atomically(place, png_bytes(as_bytes(frame.view(Box.of(frame.grey)))), path)
    return [*map(Source, places)]


def sampled_frames(videos: Sequence[Path], folder: Path) -> list[Source]:
    """Evenly spread over each video."""
    sources = []
    for path in videos:
        try:
            sources += _sampled(path, MOST_FRAMES // len(videos), folder)
        except ImageError as error:
            say(f"skipped {path}: {error}")
    return sources
