"""Checking the images, fonts and detector that synthesis was given, before any work starts."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from unletter.annotations import Source, find_sources
from unletter.console import say
from unletter.detection import available_detector
from unletter.errors import ImageError, UsageError
from unletter.images import opened, read_rgb
from unletter.settings import Settings
from unletter_synth.fonts import check_fonts
from unletter_synth.study_cache import check_size


def _readable(sources: list[Source]) -> list[Source]:
    """Only headers are read, once one image has decoded; a worker names any that fail later."""
    good, bad = list[Source](), []
    for source in sources:
        try:
            with opened(source.path) as image:
                check_size(*image.size)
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


def prepared(
    images: Sequence[Path], settings: Settings, output: Path
) -> tuple[list[Source], Settings]:
    """The readable images, and the settings with absolute paths and a detector that is at hand."""
    check_fonts(settings.fonts)
    sources = _readable([source for path in images for source in find_sources(path, output)])
    changes: dict[str, object] = {
        "fonts": [str(Path(place).expanduser().absolute()) for place in settings.fonts]
    }
    if settings.init not in (None, "random"):
        changes["init"] = str(Path(str(settings.init)).absolute())
    if settings.detector != "none" and any(source.regions is None for source in sources):
        changes["detector"] = available_detector(settings.detector, say)
    return sources, settings.model_copy(update=changes)
