"""Choosing which of an image's text goes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import get_args

import cv2
import numpy as np

from unletter.errors import ImageError, UsageError
from unletter.finding.line import Line
from unletter.finding.patterns import check_readable, compiled, spans
from unletter.imaging.regions import Box, Region, covered_share, region_mask, share_inside
from unletter.redaction import SecretKind
from unletter.redaction.passages import matches, passages

TOUCHED, SPARED = 0.03, 0.6


def parse_box(text: str) -> Box:
    try:
        return Box(*map(int, text.split(",")))
    except ValueError, TypeError:
        raise UsageError(f"a region is X1,Y1,X2,Y2 in whole pixels, not {text!r}") from None


def _several(given: Sequence[str]) -> tuple[str, ...]:
    """One string is a sequence too, but not of its letters."""
    return (given,) if isinstance(given, str) else tuple(given)


def _middle(line: Line) -> Line:
    """A secret's box has a margin, which does not count."""
    return next(iter(line.grown(-line.thickness / 4)), line) if line.secret else line


def _matching(pattern: str, lines: Sequence[Line]) -> set[Line]:
    found = matches(partial(spans, pattern), passages(lines))
    return {piece.line for pieces in found for piece in pieces}


@dataclass(frozen=True)
class Selection:
    """By default all text goes. Coordinates are pixels of the image as it is shown, upright."""

    boxes: Sequence[tuple[int, int, int, int]] = ()
    """Erase only inside these: left, top, right, bottom."""
    mask: np.ndarray | None = None
    """(H, W), set on what must go, found by a detector or not. Only it and `boxes` may change."""
    only: str | None = None
    """Erase only the lines in which this regular expression is found."""
    keep: str | None = None
    """Leave the lines in which this regular expression is found."""

    spare: Sequence[Region] | Mapping[int, Sequence[Region]] = ()
    """Leave these, as `Eraser.find` gave them: in the first frame, or by frame."""
    brush: np.ndarray | None = None
    """A mask of more to fill in, besides the text that is found. It is stretched to the image."""
    overlay: bool = False
    """Erase only text that was laid over the picture, and not print on things in it."""
    spared_boxes: Sequence[tuple[int, int, int, int]] = ()
    """Change nothing inside these."""
    redact: Sequence[str] = ()
    """Erase only secrets of these kinds: email, phone, card, iban, ip, url."""
    redact_patterns: Sequence[str] = ()
    """And the words in which one of these regular expressions is found."""

    def __post_init__(self) -> None:
        kinds = (kind.strip() for names in _several(self.redact) for kind in names.split(","))
        object.__setattr__(self, "redact", tuple(kinds))
        object.__setattr__(self, "redact_patterns", _several(self.redact_patterns))
        for kind in self.redact:
            if kind not in (known := get_args(SecretKind)):
                raise UsageError(f"{kind!r} cannot be redacted; choose from {', '.join(known)}")
        if "" in self.redact_patterns:
            raise UsageError("a pattern to redact is empty")
        if self.redacts and self.only is not None:
            raise UsageError("`only` takes whole lines, and a redaction words; redact that pattern")
        for pattern in filter(None, (self.only, self.keep, *self.redact_patterns)):
            compiled(pattern)
        for box in (*self.boxes, *self.spared_boxes):
            if len(box) != 4 or box[0] >= box[2] or box[1] >= box[3]:
                raise UsageError(
                    f"a region is X1,Y1,X2,Y2 with X1 < X2 and Y1 < Y2, not {tuple(box)}"
                )

    @property
    def redacts(self) -> bool:
        return bool(self.redact or self.redact_patterns)

    @property
    def needs_text(self) -> bool:
        return self.only is not None or self.keep is not None or self.redacts

    def spared_in(self, frame: int) -> Sequence[Region]:
        by_frame = self.spare if isinstance(self.spare, Mapping) else {0: self.spare}
        return by_frame.get(frame, ())

    def for_frame(self, number: int) -> Selection:
        """As it applies to that frame, taken as a picture of its own."""
        return replace(self, spare=self.spared_in(number))

    @property
    def has_marks(self) -> bool:
        """Whether something goes even where no text is found."""
        return self.mask is not None or self.brush is not None

    @property
    def has_places(self) -> bool:
        """Whether it means something else in a part of the picture."""
        return bool(self.has_marks or self.boxes or self.spare or self.spared_boxes)

    def check_readable(self, alphabet: str) -> None:
        for pattern in filter(None, (self.only, self.keep)):
            check_readable(pattern, alphabet)
        for pattern in self.redact_patterns:
            check_readable(pattern, alphabet, wholly=False)

    def marked(self, frame: Box) -> np.ndarray | None:
        """`mask` as uint8."""
        if self.mask is None:
            return None
        if self.mask.shape != (frame.height, frame.width):
            size = "×".join(map(str, self.mask.shape[::-1]))
            raise ImageError(f"the mask is {size}, but the image is {frame.width}×{frame.height}")
        return (self.mask > 0) * np.uint8(255)

    def area(self, frame: Box) -> np.ndarray | None:
        """Where the image may change, as (H, W) uint8; None for everywhere."""
        area = self.marked(frame)
        for box in (Box(*box).within(frame) for box in self.boxes):
            area = np.zeros((frame.height, frame.width), np.uint8) if area is None else area
            area[box.slices] = 255
        if self.boxes and self.mask is None and area is not None and not area.any():
            raise ImageError(
                f"the region lies outside the image, which is {frame.width}×{frame.height}"
            )
        return area

    def _spared(self, frame: Box) -> np.ndarray:
        return region_mask((Region(Box(*box).corners()) for box in self.spared_boxes), frame)

    def spares(self, line: Line) -> bool:
        return share_inside(line, self.spared_in(0)) > SPARED

    def in_reach(self, lines: Sequence[Line], frame: Box) -> list[Line]:
        """Those that may go, whatever they say."""
        area = self.area(frame)
        if self.spared_boxes:
            area = ~self._spared(frame) if area is None else area & ~self._spared(frame)
        return [
            line
            for line in lines
            if (area is None or covered_share(_middle(line), area) > TOUCHED)
            and not (self.overlay and line.kind == "scene")
            and not self.spares(line)
        ]

    def divided(self, lines: Sequence[Line], frame: Box) -> tuple[list[Line], list[Line]]:
        """Those that go, and those that stay."""
        wanted = [line for line in lines if line.secret] if self.redacts else lines
        going = set(self.in_reach(wanted, frame))
        if self.only is not None:
            going &= _matching(self.only, lines)
        if self.keep is not None:
            going -= _matching(self.keep, wanted)
        return [line for line in lines if line in going], [r for r in lines if r not in going]

    def changeable(
        self, frame: Box, erased: Sequence[Line], kept: Sequence[Line]
    ) -> np.ndarray | None:
        """`area`, less what is spared and the text that is kept."""
        area, kept = self.area(frame), [*kept, *map(Line.of, self.spared_in(0))]
        if not (kept or self.spared_boxes):
            return area
        # The tips of letters reach past an outline, but not into another line's.
        tips = region_mask((p for r in kept for p in r.grown(1 + 0.15 * r.thickness)), frame)
        held = tips & ~region_mask(erased, frame) | region_mask(kept, frame) | self._spared(frame)
        return ~held if area is None else area & ~held

    def marks(
        self, frame: Box, erased: Sequence[Line], changeable: np.ndarray | None
    ) -> Iterator[np.ndarray]:
        """Masks of what goes whole: what `mask` holds besides text, and then what was brushed."""
        if (marked := self.marked(frame)) is not None:
            yield marked & changeable & ~region_mask(erased, frame)
        if self.brush is not None:
            brushed = (self.brush > 0) * np.uint8(255)
            yield cv2.resize(brushed, frame[2:], interpolation=cv2.INTER_NEAREST)
