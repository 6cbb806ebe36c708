"""Parting lines into the secrets that go, each in its box, and the words that stay."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby

import numpy as np
import regex

from unletter.finding.line import Line
from unletter.finding.patterns import misread_spans, spans
from unletter.imaging.regions import share_inside
from unletter.redaction.boxes import box_around, false_spaces
from unletter.redaction.kinds import KINDS
from unletter.redaction.passages import Piece, matches, passages

LEGIBLE, STRETCH = 0.8, 10
"""Below this confidence, over so many characters, a secret could hide in what was misread."""
SHORTEST_SECRET = 2.5
"""In heights of its line. What is shorter and cannot be read is mostly an icon."""
SURELY_TEXT = 0.9
"""The locator's score, for a line that PaddleOCR neither found nor read."""
LINK = regex.compile(r"[@/?]|\w\.[a-z]{2}")
_SPELT = r"[\p{Latin}\p{Greek}\p{N}_]"
WORD_START = regex.compile(rf"(?r)(?:(?<!\S)[^\w\s]+)?(?:{_SPELT}+(?={_SPELT}))?")
WORD_END = regex.compile(rf"(?:(?<={_SPELT}){_SPELT}+)?(?:[^\w\s]+(?!\S))?")


def _whole_words(piece: Piece) -> range:
    """With their punctuation, which is too close to cut off. Chinese and Japanese go by letter."""
    pairs = zip(_as_read(piece.line), _with_figures(piece.line), strict=True)
    text = "".join(read if read.isalnum() else other for read, other in pairs)
    start = piece.end - len(text[piece.start : piece.end].lstrip())
    end = start + len(text[start : piece.end].rstrip())
    if start == end:
        return range(0)
    starts = (m.start() for m in WORD_START.finditer(text, overlapped=True) if m.end() == start)
    ending = WORD_END.match(text, end)
    return range(min(starts, default=start), ending.end() if ending else end)


def _with_underscores(image: np.ndarray, line: Line) -> Line:
    """A link has no spaces, but its dots and underscores are often read as such."""
    if not (line.reading and LINK.search(text := line.reading.figures) and " " in text.strip()):
        return line
    false = false_spaces(image, line.reading)
    text = "".join("_" if index in false else c for index, c in enumerate(text))
    return replace(line, reading=line.reading._replace(figures=text))


def _as_read(line: Line) -> str:
    return line.text or ""


def _with_figures(line: Line) -> str:
    return line.reading.figures if line.reading else ""


def _own_spans(pattern: str, text: str) -> list[tuple[int, int]]:
    return [*spans(pattern, text), *misread_spans(pattern, text)]


def _found(
    lines: Sequence[Line], kinds: Sequence[str], patterns: Sequence[str]
) -> Iterator[tuple[str, list[Piece]]]:
    found = partial(matches, runs=passages(lines), spellings=(_as_read, _with_figures))
    for kind, spans_of in KINDS.items():
        if kind in kinds:  # a card has its length; of the others, a part looks like the whole
            yield from ((kind, pieces) for pieces in found(spans_of, grows=kind != "card"))
    for pattern in patterns:
        yield from (("pattern", pieces) for pieces in found(partial(_own_spans, pattern)))


def parted(
    image: np.ndarray, lines: Sequence[Line], kinds: Sequence[str], patterns: Sequence[str]
) -> list[Line]:
    """The lines, with those that hold secrets cut up. `image` is (H, W, 3) uint8."""
    owners: dict[Line, dict[int, tuple[int, str]]] = defaultdict(dict)
    if {"email", "url"} & set(kinds):
        lines = [_with_underscores(image, line) for line in lines]
    unparted = [line for line in lines if not line.secret]
    for number, (kind, pieces) in enumerate(_found(unparted, kinds, patterns)):
        places = [(owners[piece.line], index) for piece in pieces for index in _whole_words(piece)]
        owner = min((own[index] for own, index in places if index in own), default=(number, kind))
        for own, index in places:
            own.setdefault(index, owner)
    parts, seen = [], set[int]()
    for line in lines:
        if not (owners[line] and (reading := line.reading)):
            parts.append(line)
            continue
        for key, group in groupby(range(len(reading.text)), owners[line].get):
            start, end = (indices := list(group))[0], indices[-1] + 1
            words = reading.part(start, end)
            part = replace(line, polygon=words.corners, text=words.text, reading=words)
            if key and words.text.strip():
                box = box_around(image, reading, start, end)
                parts.append(replace(part, polygon=box, secret=key[1], continues=key[0] in seen))
                seen.add(key[0])
            elif words.text.strip():
                parts.append(part)
    return parts


def added(boxes: Sequence[Line], more: Iterable[Line]) -> list[Line]:
    """Both, with no secret counted twice."""
    every = list(boxes)
    for box in more:
        every.append(replace(box, continues=box.continues or share_inside(box, every) > 0.5))
    return every


def is_unread(line: Line) -> bool:
    """Whether it is long enough to hold a secret, and nobody can tell if it does."""
    if not (reading := line.reading) or line.area / line.thickness**2 < SHORTEST_SECRET:
        return False
    if not line.detected and line.located < SURELY_TEXT:
        return False
    shown = reading.chances[[character != " " for character in reading.text]]
    stretch = min(len(shown), STRETCH)
    if not stretch:
        return True
    return float(np.convolve(shown, np.ones(stretch) / stretch, "valid").min()) < LEGIBLE
