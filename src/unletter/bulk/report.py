"""The JSON report, written as the run goes so that its size costs no memory."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, repeat
from pathlib import Path
from typing import Any, BinaryIO

from unletter.errors import UnletterError
from unletter.finding.line import Line
from unletter.formats.folders import Entry
from unletter.imaging.regions import Box
from unletter.runtime.atomic import replacing_file
from unletter.stills import Result
from unletter.video.film import VideoResult

FORMAT_VERSION = 2
Record = dict[str, Any]


def region_record(line: Line, words: bool) -> Record:
    record = {
        "polygon": line.polygon.astype(float).round(1).tolist(),
        "score": round(line.score, 3),
        "kind": line.kind,
    }
    if line.secret:
        record |= {"secret": line.secret, "continues": line.continues}
    return record | {"text": line.text} if words else record


def frame_record(result: Result, frame: int, plane: str, words: bool) -> Record:
    height, width = result.mask.shape
    lists = {"erased": result.erased, "kept": result.kept, "remaining": result.remaining}
    regions = {
        name: [region_record(region, words) for region in found] for name, found in lists.items()
    }
    return {"frame": frame, "plane": plane, "width": width, "height": height, **regions}


def video_record(result: VideoResult, shape: tuple[int, ...], words: bool) -> Record:
    """As that of one frame, in which each line has a `start` and an `end` in seconds."""
    lists = {"erased": result.erased, "kept": result.kept, "remaining": result.remaining}
    regions = {
        name: [
            region_record(line, words) | {"start": round(start, 3), "end": round(end, 3)}
            for line, start, end in shown
        ]
        for name, shown in lists.items()
    }
    return {"frame": 0, "plane": "colour", "width": shape[1], "height": shape[0], **regions}


def secrets_in(erased: Iterable[Record]) -> Counter[str]:
    """How many of each kind."""
    return Counter(box["secret"] for box in erased if box.get("continues") is False)


def place_of(region: Record) -> str:
    """As `--region` takes it."""
    return ",".join(str(max(0, edge)) for edge in Box.around(region["polygon"]))


def _list_writer(file: BinaryIO) -> Callable[[Record], object]:
    separators = chain([b"\n"], repeat(b",\n"))
    return lambda record: file.write(next(separators) + json.dumps(record).encode())


@contextmanager
def reporting(
    path: Path | None, detector: str, method: str, passed_over: Iterable[Entry]
) -> Iterator[Callable[[Record], object]]:
    """Yields what takes each image's record."""
    if path is None:
        yield lambda _: None
        return
    with replacing_file(path) as file:
        head = {"format_version": FORMAT_VERSION, "detector": detector, "method": method}
        file.write(json.dumps(head).removesuffix("}").encode() + b', "passed_over": [')
        write = _list_writer(file)
        for entry in passed_over:
            write({"input": str(entry.path), "reason": entry.reason})
        file.write(b'\n], "images": [')
        yield _list_writer(file)
        file.write(b"\n]}\n")


def failure_record(error: Exception) -> Record:
    if isinstance(error, UnletterError | OSError | MemoryError):
        return {"status": "failed", "error": str(error) or type(error).__name__}
    return {"status": "failed", "error": f"erasing failed, through no fault of the file: {error!r}"}
