"""A decoded frame. It stays in its own planes, and only what is erased passes through RGB."""

import re
import struct
from functools import cached_property
from typing import Any

import av
import cv2
import numpy as np

from unletter.errors import ImageError
from unletter.imaging.regions import Box

PLANAR = re.compile(r"(yuv[ja]?4..p|gbra?p|gray)(\d+le)?")
# BT.709, whatever the video's own matrix is: only networks see it, and the way back undoes it.
RGB_OF_YUV = np.array([(1, 0, 1.5748), (1, -0.1873, -0.4681), (1, 1.8556, 0)])
RGB_OF_GBR = np.eye(3)[[2, 0, 1]]
FULL_RANGE = 2


def _planar_format(packed: av.VideoFormat) -> str:
    """One that holds the same samples."""
    deep = "16le" * (packed.components[0].bits > 8)
    if packed.is_rgb or packed.has_palette or len(packed.components) < 3:
        return f"gbr{'a' * any(part.is_alpha for part in packed.components)}p{deep}"
    steps = packed.chroma_width(4), packed.chroma_height(4)
    return {(2, 2): "yuv420p", (2, 4): "yuv422p"}.get(steps, "yuv444p") + deep


class VideoFrame:
    """A `Moment`."""

    def __init__(self, decoded: av.VideoFrame, number: int, start: float, end: float):
        self.number, self.start, self.end, self.is_changed = number, start, end, False
        self.original_format = decoded.format.name
        matrix = decoded.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = struct.unpack_from("5i", bytes(matrix)) if matrix else (1, 0, 0, 0, 1)
        self._swapped = abs(b) > abs(a)
        self._steps = [-1 if n < 0 else 1 for n in ((b, c) if self._swapped else (d, a))]
        if not PLANAR.fullmatch(decoded.format.name):
            decoded = decoded.reformat(format=_planar_format(decoded.format))
        self.decoded, parts = decoded, decoded.format.components
        self._peak = 2 ** parts[0].bits - 1
        self._channels = 1 if len(parts) < 3 else 3
        if len(parts) > 3 and self._plane(3).min() < self._peak - (self._peak >> 8):
            raise ImageError("it has transparency, which is not supported in video")

    def _plane(self, index: int) -> np.ndarray:
        plane: Any = self.decoded.planes[index]
        samples = np.frombuffer(plane, np.uint8 if self._peak == 255 else np.uint16)
        return samples.reshape(plane.height, -1)[:, : plane.width]

    def _upright(self, stored: np.ndarray) -> np.ndarray:
        rows, columns = self._steps
        return (stored.swapaxes(0, 1) if self._swapped else stored)[::rows, ::columns]

    @cached_property
    def grey(self) -> np.ndarray:
        bright = self._upright(self._plane(0)).copy()
        return bright if self._peak == 255 else cv2.convertScaleAbs(bright, alpha=255 / self._peak)

    @cached_property
    def _to_rgb(self) -> np.ndarray:
        """(4, 4), for samples followed by a 1."""
        decoded, unit = self.decoded, (self._peak + 1) / 256
        matrix = np.eye(4)
        if decoded.format.is_rgb:
            matrix[:3, :3] = RGB_OF_GBR * 255 / self._peak
            return matrix
        is_full = decoded.color_range == FULL_RANGE or decoded.format.name[:4] in ("yuvj", "gray")
        spans = np.full(3, self._peak) if is_full else np.array([219, 224, 224]) * unit
        matrix[:3, :3] = RGB_OF_YUV * 255 / spans
        matrix[:3, 3] = -matrix[:3, :3] @ (0 if is_full else 16, 128, 128) * unit
        return matrix

    def _window(self, box: Box) -> tuple[Box, Box, tuple[int, int]]:
        """The stored box of whole chroma samples around it; it within that one; a sample's size."""
        layout, size = self.decoded.format, (self.decoded.width, self.decoded.height)
        (rows, columns), (width, height) = self._steps, size[::-1] if self._swapped else size
        xs = (box.left, box.right) if columns > 0 else (width - box.right, width - box.left)
        ys = (box.top, box.bottom) if rows > 0 else (height - box.bottom, height - box.top)
        (left, right), (top, bottom) = (ys, xs) if self._swapped else (xs, ys)
        x, y = 4 // layout.chroma_width(4), 4 // layout.chroma_height(4)
        window = Box(left // x * x, top // y * y, -(-right // x) * x, -(-bottom // y) * y)
        return window, Box(left, top, right, bottom).moved(-window.left, -window.top), (x, y)

    def _parts(self, window: Box, steps: tuple[int, int]) -> list[np.ndarray]:
        small = Box(*(edge // step for edge, step in zip(window, steps * 2, strict=True)))
        return [self._plane(n)[(small if n else window).slices] for n in range(self._channels)]

    def _samples(self, window: Box, steps: tuple[int, int]) -> np.ndarray:
        """(H, W, 3) float32, with each chroma sample repeated."""
        bright, *others = self._parts(window, steps)
        size = window.width, window.height
        short = 0, window.height - len(bright), 0, window.width - bright.shape[1]  # of an odd side
        bright = cv2.copyMakeBorder(bright, *short, cv2.BORDER_REPLICATE)
        others = [cv2.resize(part, size, interpolation=cv2.INTER_NEAREST) for part in others]
        others = others or [np.full_like(bright, (self._peak + 1) // 2)] * 2
        return cv2.merge([bright, *others]).astype(np.float32)

    def view(self, box: Box) -> np.ndarray:
        window, inner, steps = self._window(box)
        rgb = cv2.transform(self._samples(window, steps), self._to_rgb[:3])
        return np.ascontiguousarray(self._upright(rgb[inner.slices]))

    def put(self, box: Box, image: np.ndarray, mask: np.ndarray) -> None:
        if not (used := Box.of_mask(mask)).area:
            return
        _ = self.grey
        self.decoded.make_writable()  # the decoder may still predict from it
        self.is_changed = True
        window, inner, steps = self._window(used.moved(box.left, box.top))
        samples = self._samples(window, steps)
        new, where = np.empty_like(samples), np.zeros(samples.shape[:2], np.uint8)
        back = np.linalg.inv(self._to_rgb)[:3]
        self._upright(new[inner.slices])[:] = cv2.transform(image[used.slices], back)
        self._upright(where[inner.slices])[:] = (mask[used.slices] > 0) * np.uint8(255)
        channels = cv2.split(cv2.copyTo(new, where, samples))
        for index, part in enumerate(self._parts(window, steps)):
            values, touched = (
                cv2.resize(plane, part.shape[::-1], interpolation=cv2.INTER_AREA)
                if index
                else plane[Box.of(part).slices]
                for plane in (channels[index], where)
            )
            np.copyto(part, (values + 0.5).clip(0, self._peak), "unsafe", touched > 0)
