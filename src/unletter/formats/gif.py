"""GIF: every frame with its own palette, so that untouched pixels keep their colours."""

from typing import Any

import numpy as np
from PIL import GifImagePlugin, Image

from unletter.formats.encoding import frames
from unletter.formats.metadata import Metadata
from unletter.formats.raster import Edit, Raster, nearest_entries

PALETTE_SIZE = 256
LEAVE, CLEAR = 1, 2  # what happens to a frame before the next is drawn


def _as_colours(words: np.ndarray) -> np.ndarray:
    return words.view(np.uint8).reshape(-1, 4)


def _erased_frame(image: Image.Image, edit: Edit, number: int) -> tuple[np.ndarray, bool]:
    """(H, W) uint32 RGBA words, 0 where transparent, in colours that the frame already had."""
    pixels = np.array(image.convert("RGBA"))
    words = pixels.view(np.uint32)[..., 0]
    palette = _as_colours(np.unique(words))
    written = Raster.of_array(pixels).erase(edit, number)
    if written.any():
        pixels[written] = palette[nearest_entries(pixels[written], palette)]
    words[pixels[..., 3] == 0] = 0
    return words, bool(written.any())


def _indexed(words: np.ndarray) -> tuple[Image.Image, dict[str, Any]]:
    """Only if there are too many colours do the rarest give way to their neighbours."""
    colours, indices, counts = np.unique(words, return_inverse=True, return_counts=True)
    if len(colours) > PALETTE_SIZE:
        counts[colours == 0] = words.size
        common = np.sort(colours[np.argsort(-counts)[:PALETTE_SIZE]])
        colours, indices = (
            common,
            nearest_entries(_as_colours(colours), _as_colours(common))[indices],
        )
    frame = Image.fromarray(indices.reshape(words.shape).astype(np.uint8))
    frame.putpalette(_as_colours(colours)[:, :3].tobytes())
    return frame, {"transparency": 0} if colours[0] == 0 else {}


def rewrite(content: bytes, image: Image.Image, edit: Edit, metadata: Metadata) -> bytes:
    info = {
        name: image.info[name]
        for name in ("loop", "comment")[: 2 - metadata.strip]
        if name in image.info
    }
    erased = [
        (*_erased_frame(image, edit, number), image.info.get("duration", 0))
        for number in frames(image)
    ]
    pictures, changes, durations = zip(*erased, strict=True)
    if not any(changes) and not metadata.strip:
        return content
    # A duration makes Pillow write the GIF89a header, which frames with extensions need.
    parts, _ = GifImagePlugin.getheader(_indexed(pictures[0])[0], info=info | {"duration": 1})
    below = None
    for number, (words, duration) in enumerate(zip(pictures, durations, strict=True)):
        # A picture built up over several frames may have more colours than one frame can hold.
        is_crowded = below is not None and len(np.unique(words)) > PALETTE_SIZE
        frame, options = _indexed(
            np.where(words == below, np.uint32(0), words) if is_crowded else words
        )
        following = pictures[(number + 1) % len(pictures)]
        disposal = CLEAR if ((following == 0) & (words != 0)).any() else LEAVE
        parts += GifImagePlugin.getdata(
            frame, duration=duration, disposal=disposal, include_color_table=number > 0, **options
        )
        below = words if disposal == LEAVE else None
    return b"".join([*parts, b";"])
