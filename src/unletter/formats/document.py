"""What a file format is: a document that yields frames one at a time, and takes them back."""

import io
import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO, ClassVar, NamedTuple

from unletter.errors import ImageError
from unletter.formats.blocks import Blocks
from unletter.formats.frame import Frame
from unletter.formats.limits import DECODING_ERRORS, decoding
from unletter.formats.metadata import Metadata

Format = type["Document"]


class Extent(NamedTuple):
    width: int
    height: int
    """The largest of any frame. A rotation tag may swap the two."""
    frames: int

    @property
    def pixels(self) -> int:
        return self.width * self.height * self.frames


def _blameless(frames: Iterable[Frame]) -> Iterator[Frame]:
    """Frames are erased as a writer pulls them, and it must not call the file damaged for that."""
    try:
        yield from frames
    except DECODING_ERRORS as error:
        raise ImageError(f"erasing failed, through no fault of the file: {error!r}") from error


class Document(ABC):
    """One file. Making it reads the header only, and it keeps no file open."""

    name: ClassVar[str]
    suffixes: ClassVar[tuple[str, ...]]
    media_type: ClassVar[str]
    signature: ClassVar[bytes]
    """A regular expression for how its files begin."""
    has_pages: ClassVar[bool] = False
    """Whether its frames are pictures of their own, and no animation."""

    def __init__(self, source: Path | bytes):
        self._source = source
        with decoding():
            self.extent = self._measure()

    @classmethod
    def recognises(cls, head: bytes) -> bool:
        return bool(re.match(cls.signature, head, re.DOTALL))

    @property
    def is_animation(self) -> bool:
        return self.extent.frames > 1 and not self.has_pages

    def frames(self) -> Iterator[Frame]:
        """Each owns its pixels, so any number may be held. Each call reads from the start."""
        with decoding():
            for frame in self._frames():
                frame.blocks = frame.blocks or (Blocks() if self._is_lossy else None)
                yield frame

    def write(
        self,
        frames: Iterable[Frame],
        stream: BinaryIO,
        strip_metadata: bool = False,
        into: Format | None = None,
    ) -> bool:
        """Takes back all of its frames, in order; or with `into`, any frames for a new file.

        They are pulled one at a time, so whatever erases them may read ahead as far as it likes.
        Gives False if nothing had to change, and the stream has the file's own bytes.
        """
        frames, metadata = _blameless(frames), Metadata(strip_metadata)
        with decoding():
            if into:
                if into is not type(self) and self.extent.frames > 1:
                    raise ImageError(
                        f"it has several frames, so its output must be {self.name} too"
                    )
                into.create(frames, stream, metadata)
                return True
            for passed, frame in enumerate(frames):
                if frame.is_changed or strip_metadata:
                    # To read the untouched ones again costs less than to hold or to code them.
                    earlier = islice(self.frames(), passed)
                    self._rewrite(chain(earlier, [frame], frames), stream, metadata)
                    return True
            with self._reader() as file:
                shutil.copyfileobj(file, stream)
            return False

    @cached_property
    def _is_lossy(self) -> bool:
        return False

    def _reader(self) -> BinaryIO:
        source = self._source
        return io.BytesIO(source) if isinstance(source, bytes) else source.open("rb")

    @cached_property
    def _content(self) -> bytes:
        """For the formats whose files are small enough to hold."""
        with self._reader() as file:
            return file.read()

    @abstractmethod
    def _measure(self) -> Extent:
        """From the header. Refuses a file that passes the format's limits."""

    @abstractmethod
    def _frames(self) -> Iterator[Frame]: ...

    @abstractmethod
    def _rewrite(self, frames: Iterator[Frame], stream: BinaryIO, metadata: Metadata) -> None:
        """Write the file with these frames. One has changed, or the metadata is to be stripped."""

    @classmethod
    @abstractmethod
    def create(cls, frames: Iterator[Frame], stream: BinaryIO, metadata: Metadata) -> None:
        """Write a new file of this format, from the frames of any other."""
