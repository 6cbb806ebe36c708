"""Telling true detections from false ones.

Either detector alone fires on photos without text: on windows, wheels and ornaments. So a candidate
needs a second witness, the other detector or the recogniser. Two detectors that agree need no
reading, so scripts that the recogniser does not know are kept.
"""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from unletter.imaging.regions import Box, Region, covered_share, region_mask, share_inside

PLAUSIBLE, LIKELY, SURE, CERTAIN = 0.55, 0.7, 0.9, 0.96
"""Of the locator's scores; CERTAIN is used of the recogniser's too."""
READ, WELL_READ = 0.6, 0.8
"""Of the recogniser's."""
WITNESSED = 0.35
SMALL_SHARE, LARGE_SHARE = 0.01, 0.02
"""Of the image's area."""
MAX_LOOSENESS = 1.7
HUGE_LOOSENESS = 1.15  # for a box over half of the image, where any slack costs much
Reader = Callable[[Region], Region]


def reads_as(region: Region, score: float, characters: int) -> bool:
    """Distinct characters count, because a row of like things reads as `000` or `mmm`."""
    return region.score >= score and len(set(filter(str.isalnum, region.text or ""))) >= characters


def read_alone(region: Region) -> bool:
    """Many shapes pass for one character, so one counts only if it is read beyond doubt."""
    return reads_as(region, READ, 2) or reads_as(region, CERTAIN, 1)


def _beside(line: Region, text: Sequence[Region]) -> bool:
    """Whether it stands right next to known text of about its size."""
    window = line.box.grown(round(line.thickness))
    alike = (
        r for r in text if r.box.within(window).area and 0.5 < r.thickness / line.thickness < 2.5
    )
    return share_inside(line, (part for r in alike for part in r.grown(line.thickness))) > 0.1


def _is_small(region: Region, frame: Box) -> bool:
    """Then a mistake costs little, and less proof will do."""
    return cv2.contourArea(region.polygon) < SMALL_SHARE * frame.area


def _is_long(region: Region) -> bool:
    return cv2.contourArea(region.polygon) > 2 * region.thickness**2


def located_alone(lines: Sequence[Region], frame: Box) -> list[Region]:
    """The larger a line, the surer the locator must be. Other text makes a small one likelier."""
    large = {r for r in lines if cv2.contourArea(r.polygon) > LARGE_SHARE * frame.area}
    sure = [line for line in lines if line.score >= (CERTAIN if line in large else SURE)]

    def is_helped(line: Region) -> bool:
        if line.score < LIKELY:
            return _is_small(line, frame) and _is_long(line)
        return _is_small(line, frame) or _beside(line, sure)

    doubtful = (line for line in lines if line.score < SURE and line not in large)
    return [*sure, *filter(is_helped, doubtful)] if sure else []


def _is_loose(box: Region, lines: Sequence[Region], frame: Box, read: Reader) -> bool:
    """Whether a quadrilateral takes in more than its text, as around a curved line."""
    near = [line for line in lines if line.box.within(box.box).area > 0.5 * line.box.area]
    looseness = HUGE_LOOSENESS if box.box.area > frame.area / 2 else MAX_LOOSENESS
    if not near or box.thickness <= looseness * max(line.thickness for line in near):
        return False
    # Scraps of large letters are thin too, but they do not span the box, and it can be read.
    spanned = cv2.contourArea(cv2.convexHull(np.concatenate([line.polygon for line in near])))
    return spanned > 0.5 * cv2.contourArea(box.polygon) or not reads_as(read(box), READ, 2)


def joined(
    lines: Sequence[Region], boxes: Sequence[Region], frame: Box, read: Reader, too_thin: float
) -> list[Region]:
    """From the locator's `lines` and PaddleOCR's `boxes`, which miss text that is `too_thin`."""
    located = region_mask(lines, frame)
    sure, certain = (
        region_mask((r for r in lines if r.score >= s), frame) for s in (SURE, CERTAIN)
    )

    def box_counts(box: Region) -> bool:
        if (
            covered_share(box, sure if _is_long(box) or _is_small(box, frame) else certain)
            >= WITNESSED
        ):
            return True
        if covered_share(box, located) >= WITNESSED:
            return read_alone(read(box))
        return reads_as(read(box), WELL_READ, 2)

    def line_counts(line: Region) -> bool:
        if covered_share(line, boxed) >= WITNESSED or (
            line.score >= CERTAIN and line.thickness < too_thin
        ):
            return True
        if line.score < LIKELY:
            return False
        if line.score >= SURE and _is_small(line, frame):
            return read_alone(read(line))
        return reads_as(read(line), WELL_READ, 2 if line.score >= CERTAIN else 3)

    true_boxes = list(filter(box_counts, boxes))
    boxed = region_mask(true_boxes, frame)
    true_lines = list(filter(line_counts, lines))
    known = {*true_lines, *true_boxes}
    true_lines += [
        r for r in lines if r.score >= SURE and r not in known and _beside(r, list(known))
    ]
    true_boxes = [box for box in true_boxes if not _is_loose(box, true_lines, frame, read)]
    boxed = region_mask(true_boxes, frame)
    return true_boxes + [line for line in true_lines if covered_share(line, boxed) < 0.85]
