"""The file formats. Each is registered here, and nowhere else."""

import io
from pathlib import Path
from typing import BinaryIO

from unletter.errors import ImageError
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
from unletter.formats.webp import Webp

FORMATS: tuple[Format, ...] = (Avif, Bmp, Gif, Heic, Jpeg, Png, Tiff, Webp)
SUFFIXES = {suffix: known for known in FORMATS for suffix in known.suffixes}
HEAD_BYTES = 256


def named_format(path: Path) -> Format | None:
    return SUFFIXES.get(path.suffix.lower())


def sniffed_format(source: Path | bytes) -> Format | None:
    with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file:
        head = file.read(HEAD_BYTES)
    return next((known for known in FORMATS if known.recognises(head)), None)


def open_document(file: Path | bytes | BinaryIO) -> Document:
    """The content decides the format, not the name. A stream is read to its end."""
    with decoding():
        source = file if isinstance(file, Path | bytes) else file.read()
        if found := sniffed_format(source):
            return found(source)
    names = ", ".join(known.name for known in FORMATS)
    raise ImageError(f"not an image in one of these formats: {names}")


def rewrite_file(
    content: bytes, edit: Edit, strip_metadata: bool = False, into: Format | None = None
) -> bytes:
    """For a file that is in memory anyway, and frames that are erased one by one."""
    document, stream = open_document(content), io.BytesIO()
    document.write(edited(document.frames(), edit), stream, strip_metadata, into)
    return stream.getvalue()
