"""What a worker is given: the run's options, and one file's task."""

from dataclasses import dataclass
from pathlib import Path

from unletter.bulk.outputs import Output
from unletter.bulk.plan import Job
from unletter.selection import Selection


@dataclass(frozen=True)
class Options:
    selection: Selection
    mask: Path | None = None
    """One file for every image, or a folder of them matched by name."""
    save_mask: Path | None = None
    dry_run: bool = False
    strip_metadata: bool = False
    overwrite: bool = False
    words: bool = False
    """Whether records hold what the text said."""
    all_text: bool = False
    crf: int | None = None
    """These two are for videos."""


@dataclass(frozen=True)
class Task:
    job: Job
    mask: Path | None
    image: Output
    saved_mask: Output | None
    pixels: int
    """That it may hold at once."""
    is_video: bool = False

    @property
    def outputs(self) -> list[Output]:
        return [*filter(None, (self.image, self.saved_mask))]
