"""A file that a run writes, and the rules for what it may replace.

A worker only writes a draft. The run itself notes the draft's digest in the ledger and then gives
it its name, so wherever it is stopped, the ledger knows all that it wrote and nothing else.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from unletter.bulk.ledger import Ledger, Origin, content_digest, digest, fingerprint
from unletter.errors import ImageError
from unletter.runtime.atomic import draft_of, inherit, new_file


def _entry(path: Path) -> Path:
    """The real place of this name, even if the name is a link's."""
    return path.parent.resolve() / path.name


def place_digest(source: Path) -> str:
    return digest(str(source.resolve()))


@dataclass(frozen=True)
class Output:
    path: Path
    key: Path
    """Its name in the ledger."""
    source: Path
    is_in_place: bool
    draft: Path
    found: list[int] | None
    """The fingerprint of what was there when the task was planned."""

    @staticmethod
    def of(path: Path, key: Path, source: Path) -> Output:
        is_in_place = path.exists() and _entry(path) in (_entry(source), source.resolve())
        # In place, a link stays and the file that it leads to is erased.
        path = source.resolve() if is_in_place else path
        return Output(path, key, source, is_in_place, draft_of(path), fingerprint(path))

    @contextmanager
    def drafting(self) -> Iterator[BinaryIO]:
        self.discard()  # of an attempt whose process died
        with new_file(self.draft, like=self.source) as file:
            yield file

    def sealed(self) -> str:
        """Make the draft ready to be named, and give its digest."""
        content = content_digest(self.draft)
        if self.is_in_place:
            inherit(self.draft, self.path)
        return content

    def filled_with(self, content: bytes) -> str:
        """Draft it and seal it."""
        with self.drafting() as file:
            file.write(content)
        return self.sealed()

    def discard(self) -> None:
        if os.path.lexists(self.draft):
            self.draft.unlink()

    def objection(self, ledger: Ledger, is_preview: bool) -> str | None:
        """To replacing what is there. Only a preview, or this input's untouched result, may go."""
        origin = ledger.origin(self.key, content_digest(self.path)) if self.path.is_file() else None
        if origin is None:
            return "exists, and was not written by unletter or has been changed since"
        if origin.is_preview:
            return None
        if is_preview:
            return "is a result, and a dry run would show its text again"
        is_own = origin.source_place == place_digest(self.source)
        if is_own or origin.source_content == content_digest(self.source):
            return None
        return "is the result of another input"

    def commit(self, ledger: Ledger, content: str, origin: Origin, overwrite: bool) -> None:
        if not overwrite and fingerprint(self.path) != self.found:
            raise ImageError(f"{self.path} was written by something else during the erasing")
        if not self.is_in_place:  # there it is the only copy, and no later run's to replace
            ledger.note_written(self.key, content, origin)
        self.draft.replace(self.path)
