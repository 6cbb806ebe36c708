"""Redacting a video. Every frame is read where it has changed: a secret may show in only one."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from unletter.finding.line import Line
from unletter.formats.blocks import Blocks
from unletter.formats.moment import Moment
from unletter.imaging.pixels import as_bytes
from unletter.imaging.regions import Box, region_mask, share_inside
from unletter.redaction.secrets import added
from unletter.selection import Selection
from unletter.stills import Result, StillEraser
from unletter.video.sighting import Sighting

UNCHANGED = 10
"""In levels."""
CONTEXT = 96
"""Rows that are read along with those that changed, since a secret may run over a line's end."""


@dataclass
class _Standing:
    """What the frames so far have left in the picture."""

    read: np.ndarray
    """Each row as it was when it was last read."""
    image: np.ndarray
    mask: np.ndarray
    secrets: list[Sighting]
    doubts: list[Line]


def _band(changed: np.ndarray, standing: _Standing) -> Box:
    """The whole rows around the changed ones, with no secret cut in two."""
    frame = Box.of(standing.read)
    top, bottom = changed[0] - CONTEXT, changed[-1] + CONTEXT
    for box in (secret.box.grown(CONTEXT // 2) for secret in 2 * standing.secrets):
        if box.top < bottom and box.bottom > top:
            top, bottom = min(top, box.top), max(bottom, box.bottom)
    return Box(0, int(top), frame.right, int(bottom)).within(frame)


def _redact(eraser: StillEraser, selection: Selection, moment: Moment, standing: _Standing) -> None:
    grey, frame = moment.grey, Box.of(moment.grey)
    changes = cv2.blur(cv2.absdiff(grey, standing.read), (2, 2)).max(1)
    if not len(changed := np.flatnonzero(changes > UNCHANGED)):
        return
    band = frame if selection.has_places else _band(changed, standing)
    image, up, down = as_bytes(moment.view(band)), (0, -band.top), (0, band.top)
    inside = [secret for secret in standing.secrets if secret.box.within(band).area]
    # One that a pointer crosses is no longer read, and is still there.
    matches = ((secret, secret.found_in(grey, (0, 0), (0, 0))) for secret in inside)
    still = [secret for secret, match in matches if match and match.offset == (0, 0)]
    found = None
    if still:
        chosen, old = eraser.choose(image, selection), [s.line.mapped(1, up) for s in still]
        new = [box for box in chosen.erased if share_inside(box, old) < 0.9]
        found = [*added(old, new), *chosen.kept]
    result = eraser.process(image, selection, found, Blocks())
    standing.secrets = [
        secret for secret in standing.secrets if secret in still or secret not in inside
    ]
    for line in (line.mapped(1, down) for line in result.erased):
        if share_inside(line, [secret.line for secret in still]) < 0.9:
            box = line.box.within(frame)
            standing.secrets.append(Sighting(line, box, region_mask([line], box), grey))
    # A line that the band's edge cuts cannot be read, and was read before.
    whole = Box(
        0,
        band.top + 4 * (band.top > 0),
        frame.right,
        band.bottom - 4 * (band.bottom < frame.bottom),
    )
    doubts = [line.mapped(1, down) for line in result.remaining]
    standing.doubts = [
        *(line for line in standing.doubts if line.box.within(whole) != line.box.within(frame)),
        *(line for line in doubts if line.box.within(whole) == line.box.within(frame)),
    ]
    standing.read[band.slices] = grey[band.slices]
    standing.image[band.slices], standing.mask[band.slices] = result.image, result.mask


def redacted[M: Moment](
    eraser: StillEraser, selection: Selection, moments: Iterable[M]
) -> Iterator[tuple[M, Result]]:
    """Each frame, untouched, and what is to be put into it. That holds until the next is asked for.

    A line that has not changed is the same object from frame to frame.
    """
    standing = None
    for moment in moments:
        if standing is None:
            grey = moment.grey
            blank = np.zeros((*grey.shape, 3), np.uint8)
            standing = _Standing(grey ^ np.uint8(128), blank, np.zeros_like(grey), [], [])
        _redact(eraser, selection.for_frame(moment.number), moment, standing)
        erased = [secret.line for secret in standing.secrets]
        yield moment, Result(standing.image, standing.mask, erased, [], standing.doubts)
