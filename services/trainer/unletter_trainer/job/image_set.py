"""Remembering which images a run learns from, so that it is not resumed on others by mistake."""

import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from unletter.datasets.annotations import Source
from unletter.errors import UsageError
from unletter.runtime.atomic import write_atomically
from unletter.runtime.console import say
from unletter_trainer.job.verdict import Verdict
from unletter_trainer.run_folder import RunFolder


class ImageSet(BaseModel):
    """`RUN/checkpoints/images.json`."""

    format_version: Literal[1] = 1
    images: list[str]
    """A digest of each one's file name and size: the set may move, and need not be read."""

    @staticmethod
    def of(sources: Sequence[Source]) -> ImageSet:
        digests = set()
        for source in sources:
            with suppress(OSError):  # a worker will name it
                described = b"%d %b" % (source.path.stat().st_size, os.fsencode(source.path.name))
                digests.add(hashlib.sha256(described).hexdigest()[:12])
        return ImageSet(images=sorted(digests))

    def write(self, run: RunFolder) -> None:
        write_atomically(run.images, self.model_dump_json().encode())


def _check_held_out(sources: Sequence[Source], run: RunFolder) -> None:
    """A run of 0.2.0 or before names only the few images that it was checked on."""
    with suppress(OSError, ValidationError):
        names = {
            Path(name).name
            for name in Verdict.model_validate_json(run.verdict.read_bytes()).held_out
        }
        if names and names.isdisjoint(source.path.name for source in sources):
            raise UsageError(
                f"{run.path} was trained on other images, {min(names)} among them; give those "
                f"again, or choose another folder, with --init {run.model}"
            )


def check_same_images(now: ImageSet, sources: Sequence[Source], run: RunFolder) -> None:
    if not run.images.exists():
        return _check_held_out(sources, run)
    try:
        before = set(ImageSet.model_validate_json(run.images.read_bytes()).images)
    except ValidationError as error:
        raise UsageError(f"{run.images} is damaged, or of a newer unletter") from error
    new, gone = len(set(now.images) - before), len(before - set(now.images))
    if gone == len(before):
        raise UsageError(
            f"{run.path} was trained on {gone} other images; give those again, "
            f"or choose another folder, with --init {run.model}"
        )
    if new or gone:
        say(f"the images have changed since the run last stopped: {new} new, {gone} gone")
    return None
