"""WebP, AVIF and HEIC, whose encoders have no setting that matches the file's own."""

import io
from importlib import import_module
from typing import Any

import imagecodecs
import numpy as np
from PIL import Image

from unletter.errors import ImageError
from unletter.formats.animation import erased_frames
from unletter.formats.metadata import Metadata, orientation_of
from unletter.formats.raster import Edit, Raster

LOSSY_QUALITY = 92
EXIF_FLAG, XMP_FLAG = 0x08, 0x04
IDENTITY_MATRIX = 0


def _riff_chunks(content: bytes, start: int = 12) -> list[tuple[bytes, bytes]]:
    chunks = []
    while start + 8 <= len(content):
        size = int.from_bytes(content[start + 4 : start + 8], "little")
        chunks.append((content[start : start + 4], content[start + 8 : start + 8 + size]))
        start += 8 + size + size % 2
    return chunks


def _stripped_webp(content: bytes, exif: bytes | None) -> bytes:
    body = b"WEBP"
    for kind, data in _riff_chunks(content):
        if kind == b"VP8X":
            data = bytes([data[0] & ~XMP_FLAG & ~(0 if exif else EXIF_FLAG)]) + data[1:]
        elif kind in (b"EXIF", b"XMP "):
            data = (exif or b"") if kind == b"EXIF" else b""
        if data:
            body += kind + len(data).to_bytes(4, "little") + data + b"\0" * (len(data) % 2)
    return b"RIFF" + len(body).to_bytes(4, "little") + body


def rewrite_webp(content: bytes, image: Image.Image, edit: Edit, metadata: Metadata) -> bytes:
    erased, options = erased_frames(image, edit), metadata.options(image.info)
    if not erased.changed:
        return _stripped_webp(content, options.get("exif")) if metadata.strip else content
    chunks = _riff_chunks(content)
    chunks += [
        inner for kind, data in list(chunks) if kind == b"ANMF" for inner in _riff_chunks(data, 16)
    ]
    lossless = all(kind != b"VP8 " for kind, _ in chunks)
    return erased.encoded(
        "WEBP", lossless=lossless, exact=True, quality=50 if lossless else LOSSY_QUALITY, **options
    )


def _box(content: bytes, kind: bytes) -> bytes:
    """The start of the first box of that kind in an ISO media file; zeros if there is none."""
    at = content.find(kind)
    return content[at + len(kind) : at + len(kind) + 8] if at >= 0 else bytes(8)


def _is_rgb_coded(content: bytes) -> bool:
    """Only such files can be lossless; the usual conversion to luma and chroma rounds."""
    return (
        b"colrnclx" in content
        and int.from_bytes(_box(content, b"colrnclx")[4:6]) == IDENTITY_MATRIX
    )


def rewrite_avif(content: bytes, image: Image.Image, edit: Edit, metadata: Metadata) -> bytes:
    flags, options = _box(content, b"av1C")[2], metadata.options(image.info)
    depth = 12 if flags & 0x20 else 10 if flags & 0x40 else 8
    if depth > 8 or _is_rgb_coded(content):
        return _exact_avif(content, image, edit, depth, bool(options), metadata.strip)
    erased = erased_frames(image, edit)
    if not erased.changed and not (
        metadata.strip and (image.info.get("exif") or image.info.get("xmp"))
    ):
        return content
    subsampling = (
        "4:0:0" if flags & 0x10 else {0x0C: "4:2:0", 0x08: "4:2:2", 0: "4:4:4"}[flags & 0x0C]
    )
    return erased.encoded("AVIF", quality=LOSSY_QUALITY, subsampling=subsampling, **options)


def _exact_avif(
    content: bytes, image: Image.Image, edit: Edit, depth: int, described: bool, strip: bool
) -> bytes:
    """Deep and lossless files, which Pillow cannot write. This encoder takes no metadata."""
    if getattr(image, "is_animated", False):
        raise ImageError("animated AVIF is supported at 8 bits and lossy only")
    raster = Raster.of_array(imagecodecs.avif_decode(content), orientation_of(image))
    if not raster.erase(edit).any() and not strip:
        return content
    if described:
        raise ImageError(
            "a lossless or deep AVIF cannot be written with its profile, "
            "orientation or EXIF; give an output name ending in .png"
        )
    primaries, transfer = (
        int.from_bytes(_box(content, b"colrnclx")[at : at + 2]) or None for at in (0, 2)
    )
    level = imagecodecs.AVIF.QUALITY.LOSSLESS if _is_rgb_coded(content) else LOSSY_QUALITY
    return bytes(
        imagecodecs.avif_encode(
            raster.pixels, level, bitspersample=depth, primaries=primaries, transfer=transfer
        )
    )


def rewrite_heic(content: bytes, image: Image.Image, edit: Edit, metadata: Metadata) -> bytes:
    """libheif turns the pictures upright as it decodes them, and they are written so."""
    heif = import_module("pillow_heif")
    source, result, changed = (
        heif.open_heif(content, convert_hdr_to_8bit=False),
        heif.HeifFile(),
        False,
    )
    lossless = _is_rgb_coded(content)
    for number, picture in enumerate(source):
        pixels = np.array(picture)
        changed |= bool(Raster.of_array(pixels).erase(edit, number).any())
        added = result.add_frombytes(picture.mode, picture.size, pixels.tobytes())
        info: dict[str, Any] = dict(picture.info)
        heif.set_orientation(info)
        added.info = {
            name: info[name]
            for name in ("primary", "bit_depth", "nclx_profile", "icc_profile_type")
            if name in info
        }
        added.info |= metadata.options(info)
    if not changed and not metadata.strip:
        return content
    buffer = io.BytesIO()
    options = (
        {"quality": -1, "chroma": 444, "matrix_coefficients": IDENTITY_MATRIX}
        if lossless
        else {"quality": 80}
    )
    result.save(buffer, **options)
    return buffer.getvalue()
