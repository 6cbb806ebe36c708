"""Rewriting an image file in its own format, or in another one."""

from collections.abc import Callable

from PIL import Image, ImageOps

from unletter.errors import ImageError
from unletter.formats import bmp, gif, jpeg, modern, png, tiff
from unletter.formats.encoding import encoded
from unletter.formats.images import opened, readable_formats, visible_rgb
from unletter.formats.metadata import Metadata
from unletter.formats.raster import Edit, erased_image

Rewriter = Callable[[bytes, Image.Image, Edit, Metadata], bytes]
CONVERSION_OPTIONS: dict[str, dict[str, object]] = {
    "JPEG": {"quality": 95, "subsampling": 0},
    "WEBP": {"lossless": True},
    "AVIF": {"quality": 92},
    "HEIF": {"quality": 80},
}


REWRITERS: dict[str, Rewriter] = {
    "AVIF": modern.rewrite_avif,
    "BMP": bmp.rewrite,
    "GIF": gif.rewrite,
    "HEIF": modern.rewrite_heic,
    "JPEG": jpeg.rewrite,
    "PNG": png.rewrite,
    "TIFF": tiff.rewrite,
    "WEBP": modern.rewrite_webp,
}


def format_of(image: Image.Image) -> str:
    """Phones write JPEG with more pictures after the first, which Pillow calls MPO."""
    return "JPEG" if image.format == "MPO" else str(image.format)


def _converted(image: Image.Image, edit: Edit, metadata: Metadata, target: str) -> bytes:
    if target not in readable_formats():
        raise ImageError("writing HEIC needs the heic extra")
    if image.format != "MPO" and getattr(image, "n_frames", 1) > 1:
        raise ImageError(f"it has several frames, so its output must be {format_of(image)} too")
    upright = ImageOps.exif_transpose(image)
    picture, options = erased_image(upright, edit) or upright, metadata.options(upright.info)
    if picture.mode not in ("L", "RGB") and not (
        target in ("PNG", "TIFF") and picture.mode != "CMYK"
    ):
        if picture.mode == "CMYK" or picture.mode.startswith(("I", "L")):
            options.pop("icc_profile", None)  # it describes other channels
        has_alpha = picture.has_transparency_data and target != "JPEG"
        picture = picture.convert("RGBA") if has_alpha else Image.fromarray(visible_rgb(picture))
    picture.info = (
        {"transparency": picture.info["transparency"]} if "transparency" in picture.info else {}
    )
    return encoded(picture, target, **options | CONVERSION_OPTIONS.get(target, {}))


def rewrite_file(
    content: bytes, edit: Edit, strip_metadata: bool = False, target: str | None = None
) -> bytes:
    """The same bytes if there is nothing to erase or strip. `target` is a Pillow format."""
    with opened(content) as image:
        if target in (None, format_of(image)):
            return REWRITERS[format_of(image)](content, image, edit, Metadata(strip_metadata))
        return _converted(image, edit, Metadata(strip_metadata), str(target))
