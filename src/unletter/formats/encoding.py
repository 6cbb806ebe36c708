"""Small things that the formats share."""

import io
from collections.abc import Iterator
from typing import Any

from PIL import Image

from unletter.errors import ImageError

MAX_TOTAL_PIXELS = 400_000_000


def encoded(image: Image.Image, file_format: str, **options: Any) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, file_format, **options)
    return buffer.getvalue()


def frames(image: Image.Image) -> Iterator[int]:
    """Seeks to each frame in turn. They are held together in memory, so their total is limited."""
    count = getattr(image, "n_frames", 1)
    if count * image.width * image.height > MAX_TOTAL_PIXELS:
        raise ImageError(
            f"its {count} frames pass the limit of {MAX_TOTAL_PIXELS // 1_000_000} "
            "megapixels in all"
        )
    for number in range(count):
        image.seek(number)
        yield number
