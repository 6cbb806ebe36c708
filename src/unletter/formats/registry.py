"""The file formats. Each is registered here, and nowhere else."""

import io
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from unletter.errors import ImageError, UsageError
from unletter.formats.avif import Avif
from unletter.formats.bmp import Bmp
from unletter.formats.document import Document, Format
from unletter.formats.frame import Edit, edited
from unletter.formats.gif import Gif
from unletter.formats.heic import Heic
from unletter.formats.jpeg import Jpeg
from unletter.formats.limits import decoding
from unletter.formats.png import Png
from unletter.formats.tiff import Tiff
from unletter.formats.video.kinds import CONTAINERS, NEEDS_EXTRA, Container, has_video_extra
from unletter.formats.webp import Webp

if TYPE_CHECKING:
    from unletter.formats.video.file import Video

FORMATS: tuple[Format, ...] = (Avif, Bmp, Gif, Heic, Jpeg, Png, Tiff, Webp)
SUFFIXES = {suffix: known for known in FORMATS for suffix in known.suffixes}
VIDEO_SUFFIXES = {suffix: known for known in CONTAINERS for suffix in known.suffixes}
HEAD_BYTES = 256


def named_format(path: Path) -> Format | None:
    return SUFFIXES.get(path.suffix.lower())


def named_container(path: Path) -> Container | None:
    return VIDEO_SUFFIXES.get(path.suffix.lower())


def converted_container(source: Path, own: Container, target: Path) -> Container | None:
    """None if it stays. A file whose name and content disagree keeps its content's."""
    named = named_container(target)
    return None if named in (named_container(source), own) else named


def _head(source: Path | bytes) -> bytes:
    with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file:
        return file.read(HEAD_BYTES)


def sniffed_format(source: Path | bytes) -> Format | None:
    head = _head(source)
    return next((known for known in FORMATS if known.recognises(head)), None)


def sniffed_container(source: Path | bytes) -> Container | None:
    """AVIF and HEIC begin as MP4 does."""
    head = b"" if sniffed_format(source) else _head(source)
    return next((known for known in CONTAINERS if known.recognises(head)), None)


def open_video(path: Path) -> Video:
    with decoding():
        container = sniffed_container(path)
    if not container:
        names = ", ".join(known.name for known in CONTAINERS)
        raise ImageError(f"not a video in one of these formats: {names}")
    if not has_video_extra():
        raise UsageError(NEEDS_EXTRA)
    from unletter.formats.video.file import Video

    return Video(path, container)


def open_file(path: Path) -> Document | Video:
    with decoding():
        is_video = sniffed_container(path) or (named_container(path) and not sniffed_format(path))
    return open_video(path) if is_video else open_document(path)


def open_document(file: Path | bytes | BinaryIO) -> Document:
    """The content decides the format, not the name. A stream is read to its end."""
    with decoding():
        source = file if isinstance(file, Path | bytes) else file.read()
        if found := sniffed_format(source):
            return found(source)
        if sniffed_container(source):
            raise ImageError("a video, which only `unletter erase` and `erase_video` take")
    names = ", ".join(known.name for known in FORMATS)
    raise ImageError(f"not an image in one of these formats: {names}")


def rewrite_file(
    content: bytes, edit: Edit, strip_metadata: bool = False, into: Format | None = None
) -> bytes:
    """For a file that is in memory anyway, and frames that are erased one by one."""
    document, stream = open_document(content), io.BytesIO()
    document.write(edited(document.frames(), edit), stream, strip_metadata, into)
    return stream.getvalue()
