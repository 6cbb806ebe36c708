"""What is refused: too many pixels, and data that a codec cannot follow."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager

from PIL import Image

from unletter.errors import ImageError

MAX_PIXELS, MAX_TOTAL_PIXELS = 80_000_000, 400_000_000
TOO_LARGE = f"larger than the limit of {MAX_PIXELS // 1_000_000} megapixels"
# What the codecs raise on damaged data.
DECODING_ERRORS = (
    OSError,
    SyntaxError,
    ValueError,
    TypeError,
    LookupError,
    EOFError,
    RuntimeError,
    ArithmeticError,
    struct.error,
)


def check_pixels(count: int) -> None:
    if count > MAX_PIXELS:
        raise ImageError(TOO_LARGE)


def check_total_pixels(count: int) -> None:
    """For the formats whose encoders hold all frames in memory."""
    if count > MAX_TOTAL_PIXELS:
        raise ImageError(
            f"its frames pass the limit of {MAX_TOTAL_PIXELS // 1_000_000} megapixels in all"
        )


@contextmanager
def decoding() -> Iterator[None]:
    """Whatever a codec finds wrong in the block is an ImageError."""
    try:
        yield
    except Image.DecompressionBombError as error:
        raise ImageError(TOO_LARGE) from error
    except DECODING_ERRORS as error:
        raise ImageError(getattr(error, "strerror", None) or f"damaged image: {error}") from error
