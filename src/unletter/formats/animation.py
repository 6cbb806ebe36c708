"""Erasing every frame of an image that Pillow reads frame by frame."""

from dataclasses import dataclass, field
from typing import Any

from PIL import Image

from unletter.formats.encoding import encoded, frames
from unletter.formats.metadata import orientation_of
from unletter.formats.raster import Edit, erased_image


@dataclass
class Frames:
    loop: int
    has_poster: bool
    """APNG can start with a picture that is not part of the animation."""
    images: list[Image.Image] = field(default_factory=list)
    durations: list[float] = field(default_factory=list)
    changed: bool = False

    def encoded(self, file_format: str, **options: Any) -> bytes:
        first, *rest = self.images
        if rest:
            timing = {"duration": self.durations[self.has_poster :], "loop": self.loop}
            options |= timing | {
                "save_all": True,
                "append_images": rest,
                "default_image": self.has_poster,
            }
        return encoded(first, file_format, **options)


def erased_frames(image: Image.Image, edit: Edit) -> Frames:
    result = Frames(image.info.get("loop", 0), bool(image.info.get("default_image")))
    for number in frames(image):
        erased = erased_image(image, edit, orientation_of(image), number)
        result.changed |= erased is not None
        result.images.append(image.copy() if erased is None else erased)
        result.durations.append(image.info.get("duration", 0))
        for name in ("exif", "xmp", "thumbnails", "depth_images", "aux"):  # `save` would copy them
            result.images[-1].info.pop(name, None)
    return result
