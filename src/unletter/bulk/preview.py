"""What a dry run writes: the frame in colour, whatever the file's own pixels, with outlines."""

from collections.abc import Sequence
from functools import reduce

import cv2
import numpy as np

from unletter.formats.frame import Frame
from unletter.stills import Result

GOES, STAYS = (230, 30, 30, 255), (20, 170, 60, 255)
KEPT_INFO = ("duration", "loop", "default_image", "icc_profile", "dpi")


def drawn_on(picture: np.ndarray, choice: Result) -> np.ndarray:
    width = max(2, min(picture.shape[:2]) // 300)
    for regions, colour in ((choice.kept, STAYS), (choice.erased, GOES)):
        outlines = [region.polygon.round().astype(np.int32) for region in regions]
        cv2.polylines(picture, outlines, True, colour, width)
    return picture


def outlined(frame: Frame, choices: Sequence[Result], marked: np.ndarray | None) -> Frame:
    """`choices` has one for each plane."""
    drawn = reduce(drawn_on, choices, frame.shown().copy())
    if marked is not None:
        drawn[marked > 0] = drawn[marked > 0] // 2 + np.array(GOES[: drawn.shape[2]], np.uint8) // 2
    info = {name: frame.info[name] for name in KEPT_INFO if name in frame.info}
    return Frame.of_array(drawn, number=frame.number, info=info)
