"""Laying what was mended on the page into the file, so that it is saved just as it was seen."""

from collections.abc import Iterable, Iterator, Sequence

import cv2
import numpy as np

from unletter.errors import UsageError
from unletter.formats.document import Document
from unletter.formats.frame import Frame
from unletter.formats.images import read_shown
from unletter.imaging.regions import SUBPIXELS, Box
from unletter.web.fields import Stroke

FILLED, RESTORED = 1, 2


def brushed(strokes: Sequence[Stroke], frame: Box) -> np.ndarray:
    """(H, W) uint8: what the last stroke over each pixel did."""
    done = np.zeros((frame.height, frame.width), np.uint8)
    for stroke in strokes:
        points = np.rint((np.array([stroke.points[0], *stroke.points]) - 0.5) * SUBPIXELS)
        width, value = max(1, round(2 * stroke.radius)), RESTORED if stroke.restores else FILLED
        cv2.polylines(done, [points.astype(np.int32)], False, value, width, cv2.LINE_8, 4)
    return done


def mended(
    frames: Iterable[Frame], document: Document, strokes: Sequence[Stroke], layers: Sequence[bytes]
) -> Iterator[Frame]:
    """`layers` shows the mended picture of each frame that has a filling stroke, in their order."""
    filled = sorted({stroke.frame for stroke in strokes if not stroke.restores})
    if len(filled) != len(layers):
        raise UsageError(f"{len(filled)} frames have filling strokes, but {len(layers)} a layer")
    originals = document.frames()
    for frame in frames:
        if own := [stroke for stroke in strokes if stroke.frame == frame.number]:
            done = brushed(own, Box.of(frame.upright(frame.pixels)))
            if frame.number in filled:
                layer = read_shown(layers[filled.index(frame.number)])
                if layer.shape[:2] != done.shape:
                    raise UsageError(f"the layer has another size than frame {frame.number}")
                frame.show(layer, done == FILLED)
            original = next(old for old in originals if old.number == frame.number)
            frame.take_from(original, done == RESTORED)
        yield frame
