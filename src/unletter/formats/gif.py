"""GIF: every frame with its own palette, so that untouched pixels keep their colours."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO, cast

import numpy as np
from PIL import GifImagePlugin, Image

from unletter.formats.frame import Frame
from unletter.formats.metadata import Metadata
from unletter.formats.palette import nearest_entries
from unletter.formats.pil import PilDocument

PALETTE_SIZE = 256
LEAVE, CLEAR = 1, 2  # what happens to a frame before the next is drawn


def _as_colours(words: np.ndarray) -> np.ndarray:
    return words.view(np.uint8).reshape(-1, 4)


@dataclass(eq=False, kw_only=True)
class GifFrame(Frame):
    palette: np.ndarray
    """(N, 4) RGBA: the colours that it showed."""

    def words(self) -> np.ndarray:
        """(H, W) uint32 RGBA words, 0 where transparent, in colours that it already had."""
        pixels, written = self.pixels, self.written
        if self.is_changed:
            pixels[written] = self.palette[nearest_entries(pixels[written], self.palette)]
        words = pixels.view(np.uint32)[..., 0]
        words[pixels[..., 3] == 0] = 0
        return words

    def image(self) -> Image.Image:
        image, options = _indexed(self.words())
        image.info = self.info | options
        return image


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


def _parts(frames: list[GifFrame], metadata: Metadata) -> list[bytes]:
    first, names = frames[0].info, ("loop",) if metadata.strip else ("loop", "comment")
    info = {name: first[name] for name in names if name in first}
    pictures = [frame.words() for frame in frames]
    durations = [frame.info.get("duration", 0) for frame in frames]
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
    return [*parts, b";"]


class Gif(PilDocument):
    name = codec = "GIF"
    suffixes = (".gif",)
    media_type = "image/gif"
    signature = rb"GIF8[79]a"

    def _frame(self, image: Image.Image, number: int) -> Frame:
        pixels = np.array(image.convert("RGBA"))
        palette = _as_colours(np.unique(pixels.view(np.uint32)))
        info = {name: image.info[name] for name in image.info.keys() - {"transparency"}}
        return GifFrame(pixels, "rgb", number, info=info, palette=palette)

    def _rewrite(self, frames: Iterator[Frame], stream: BinaryIO, metadata: Metadata) -> None:
        stream.writelines(_parts(cast(list[GifFrame], list(frames)), metadata))
