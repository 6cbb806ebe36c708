"""Frames and documents for the formats that Pillow reads."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO, ClassVar

import numpy as np
from PIL import Image, ImageFile, ImageOps, JpegImagePlugin

from unletter.errors import ImageError
from unletter.formats.blocks import Blocks
from unletter.formats.document import Document, Extent
from unletter.formats.frame import Frame
from unletter.formats.limits import check_pixels, check_total_pixels
from unletter.formats.metadata import Metadata, orientation_of
from unletter.formats.metadata.tags import ORIENTATION
from unletter.formats.palette import nearest_entries
from unletter.formats.planes import Colours

MODES: dict[str, Colours] = {"L": "grey", "LA": "grey", "RGB": "rgb", "RGBA": "rgb", "CMYK": "cmyk"}
# For the modes that a profile can describe: the colour space that its header names.
PROFILE_SPACES = {"1": b"GRAY", "L": b"GRAY", "I": b"GRAY"}


def encoded(image: Image.Image, file_format: str, **options: Any) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, file_format, **options)
    return buffer.getvalue()


def _is_translucent(image: Image.Image) -> bool:
    return image.mode == "RGBA" and image.getchannel("A").getextrema() != (255, 255)


def on_white(image: Image.Image) -> Image.Image:
    """An RGB or RGBA image as a viewer shows it."""
    if _is_translucent(image):
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    return image.convert("RGB")


def upright_image(frame: Frame) -> Image.Image:
    """Its metadata no longer asks for a turn."""
    image = frame.image()
    image.getexif()[ORIENTATION] = frame.orientation
    ImageOps.exif_transpose(image, in_place=True)
    return image


def _jpeg_blocks(image: Image.Image) -> Blocks | None:
    if not isinstance(image, JpegImagePlugin.JpegImageFile):
        return None
    _, across, down, _ = zip(*image.layer, strict=True)
    table = np.array(next(iter(image.quantization.values()), [1]))
    unit = 8 * max(down), 8 * max(across)
    return Blocks(unit, unit, float(np.sqrt(np.mean(table**2) / 12)))


@dataclass(eq=False, kw_only=True)
class PilFrame(Frame):
    mode: str
    original: Image.Image | None
    """If `pixels` are a conversion of it, as for a palette."""

    @staticmethod
    def of_image(image: Image.Image, number: int = 0) -> PilFrame:
        check_pixels(image.width * image.height)
        image.load()  # first, because a TIFF loses its orientation as it is turned upright
        is_keyed = "transparency" in image.info and image.mode in ("L", "RGB")
        if image.mode in ("P", "PA", "1") or is_keyed:
            working = image.convert("RGBA")
        elif image.mode in ("YCbCr", "RGBX"):
            working = image.convert("RGB")
        elif image.mode in MODES or image.mode.startswith("I;16"):
            working = image
        else:
            raise ImageError(
                f"pixels of mode {image.mode} are not supported; convert them to 8 or 16 bits"
            )
        return PilFrame(
            np.atleast_3d(np.array(working, np.uint8 if working.mode in MODES else np.uint16)),
            MODES.get(working.mode, "grey"),
            number,
            orientation_of(image),
            dict(image.info),
            blocks=_jpeg_blocks(image),
            mode=image.mode,
            original=None if working is image else image.copy(),
        )

    def image(self) -> Image.Image:
        """In the mode, and with the palette, that it came with."""
        if self.original is None:
            stored = self.pixels.astype(">u2") if self.mode == "I;16B" else self.pixels
            image = Image.frombytes(self.mode, stored.shape[1::-1], stored.data)
        else:
            image = self.original.copy()
            if self.is_changed:
                image.paste(self._in_mode_of(image), mask=Image.fromarray(self.written))
        image.info = dict(self.info)
        return image

    def _in_mode_of(self, image: Image.Image) -> Image.Image:
        pixels, written = self.pixels, self.written
        if self.mode == "P":
            entries = image.crop((0, 0, len(image.getpalette() or ()) // 3 or 256, 1))
            entries.frombytes(bytes(range(entries.width)))
            indices = np.zeros(pixels.shape[:2], np.uint8)
            palette = np.asarray(entries.convert("RGBA"))[0]
            indices[written] = nearest_entries(pixels[written], palette)
            return Image.frombytes("P", image.size, indices.data)
        if (key := self.info.get("transparency")) is not None:
            pixels[pixels[..., 3] < 128, :3] = key
        return Image.fromarray(pixels).convert(self.mode, dither=Image.Dither.NONE)


def checked_extent(sizes: list[tuple[int, int]]) -> Extent:
    """Of frames that may differ in size."""
    areas = [width * height for width, height in sizes]
    check_pixels(max(areas))
    check_total_pixels(sum(areas))
    widths, heights = zip(*sizes, strict=True)
    return Extent(max(widths), max(heights), len(sizes))


class PilDocument(Document):
    codec: ClassVar[str]
    """Pillow's name for the format."""
    new_options: ClassVar[dict[str, Any]] = {}
    """For a file that has no settings of its own to follow."""
    new_modes: ClassVar[tuple[str, ...]] = ("L", "RGB", "RGBA")
    """What a new file can hold."""

    def _opened(self, file: BinaryIO) -> ImageFile.ImageFile:
        try:
            return Image.open(file, formats=[self.codec])
        except Image.UnidentifiedImageError as error:
            raise ValueError(f"its {self.name} header cannot be followed") from error

    def _measure(self) -> Extent:
        with self._reader() as file, self._opened(file) as image:
            check_pixels(image.width * image.height)
            extent = Extent(*image.size, self._frame_count(image))
        check_total_pixels(extent.pixels)
        return extent

    def _frame_count(self, image: Image.Image) -> int:
        return getattr(image, "n_frames", 1)

    def _frame(self, image: Image.Image, number: int) -> Frame:
        return PilFrame.of_image(image, number)

    def _frames(self) -> Iterator[Frame]:
        with self._reader() as file:
            image = self._opened(file)
            for number in range(self.extent.frames):
                image.seek(number)
                frame = self._frame(image, number)
                if number == self.extent.frames - 1:
                    image.close()  # frees Pillow's copy of the pixels before they are erased
                yield frame

    @classmethod
    def _encoded(cls, frames: list[Frame], images: list[Image.Image], **options: Any) -> bytes:
        """One image for each frame. The metadata in `options` is all that is written."""
        for image in images:
            image.info = {name: image.info[name] for name in {"transparency"} & image.info.keys()}
        if len(images) > 1:
            # APNG can start with a picture that is not part of the animation.
            has_poster = bool(frames[0].info.get("default_image"))
            options |= {
                "save_all": True,
                "append_images": images[1:],
                "default_image": has_poster,
                "duration": [frame.info.get("duration", 0) for frame in frames[has_poster:]],
                "loop": frames[0].info.get("loop", 0),
            }
        return encoded(images[0], cls.codec, **options)

    @classmethod
    def _fitted(cls, frame: Frame) -> Image.Image:
        """Upright, in a mode that the format has."""
        image = upright_image(frame)
        info = image.info
        if image.mode not in cls.new_modes:
            image = Image.fromarray(frame.shown(fitted=False))
            image = image if "RGBA" in cls.new_modes and _is_translucent(image) else on_white(image)
            image.info = {name: info[name] for name in info.keys() - {"transparency"}}
        if (info.get("icc_profile") or b"")[16:20] != PROFILE_SPACES.get(image.mode[0], b"RGB "):
            image.info.pop("icc_profile", None)  # it describes other channels
        return image

    @classmethod
    def create(cls, frames: Iterator[Frame], stream: BinaryIO, metadata: Metadata) -> None:
        held = list(frames)
        images = [cls._fitted(frame) for frame in held]
        options = metadata.options(images[0].info) | cls.new_options
        stream.write(cls._encoded(held, images, **options))

    def _recoded(self, frames: list[Frame], **options: Any) -> bytes:
        return self._encoded(frames, [frame.image() for frame in frames], **options)
