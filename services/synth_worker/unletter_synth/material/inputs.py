"""Checking the images, fonts and detector that synthesis was given, before any work starts."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from unletter.datasets.annotations import Source, find_sources
from unletter.datasets.sets import read_set
from unletter.errors import ImageError, UsageError
from unletter.finding.finder import available_detector
from unletter.formats.images import read_rgb, walk_images
from unletter.formats.registry import open_document
from unletter.runtime.console import say
from unletter.training.settings import Settings
from unletter_synth.material.study_cache import check_size
from unletter_synth.material.video_frames import sampled_frames, videos_in
from unletter_synth.rendering.fonts import check_fonts

HEADERS_READ = 1000


def _readable(sources: list[Source]) -> list[Source]:
    """Only headers are read, and of a large set only the first; workers name what fails later."""
    good, bad = list[Source](), []
    for source in sources:
        try:
            if len(good) < HEADERS_READ:
                check_size(*open_document(source.path).extent[:2])
            if not good:
                read_rgb(source.path)
            good.append(replace(source, path=source.path.absolute()))
        except ImageError as error:
            bad.append(f"{source.path}: {error}")
    if not good:
        raise UsageError(f"none of the {len(bad)} images can be used; {bad[0]}")
    for problem in bad:
        say(f"skipped {problem}")
    return good


def _sources_in(place: Path, output: Path) -> list[Source]:
    videos = videos_in(place, output) if place.exists() else []
    has_pictures = not videos or (place.is_dir() and any(walk_images(place, output)))
    pictures = find_sources(place, output) if has_pictures else []
    if not (sources := pictures + sampled_frames(videos, output / "frames")):
        raise UsageError(f"{place} holds no video that can be read")
    return sources


def retouched_sources(place: Path) -> list[Source]:
    if not place.exists():
        raise UsageError(f"{place} does not exist")
    sources = []
    for source in (example.source for example in read_set(place)):
        if source.label is None:
            raise UsageError(f"{source.path} has no retouched label")
        try:
            alike = read_rgb(source.path).shape == read_rgb(source.label).shape
        except ImageError as error:
            raise UsageError(
                f"the pair {source.path}, {source.label} cannot be used: {error}"
            ) from error
        if not alike:
            raise UsageError(f"{source.label} has another size than {source.path}")
        sources.append(replace(source, path=source.path.absolute(), label=source.label.absolute()))
    return sources


def prepared(
    images: Sequence[Path], settings: Settings, output: Path, reads: bool = False
) -> tuple[list[Source], list[Source], Settings]:
    """The readable images, the retouched pairs, and settings with absolute paths and a detector.

    `reads` asks for the detector even if all the images have boxes.
    """
    check_fonts(settings.fonts)
    sources = _readable([source for path in images for source in _sources_in(path, output)])
    pairs = retouched_sources(Path(settings.pairs)) if settings.pairs else []
    changes: dict[str, object] = {
        name: [str(Path(place).expanduser().absolute()) for place in getattr(settings, name)]
        for name in ("fonts", "overlaid_text", "scene_text")
    }
    if settings.icons and not any(walk_images(Path(settings.icons))):
        raise UsageError(f"{settings.icons} holds no icons")
    for name in ("cache", "icons"):
        if place := getattr(settings, name):
            changes[name] = str(Path(place).absolute())
    if settings.init not in (None, "random"):
        changes["init"] = str(Path(str(settings.init)).absolute())
    if settings.detector != "none" and (reads or any(s.regions is None for s in sources + pairs)):
        changes["detector"] = available_detector(settings.detector, say)
    return sources, pairs, settings.model_copy(update=changes)
