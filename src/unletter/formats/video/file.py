"""A video file: its frames one at a time, and a copy of it with other frames."""

import io
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO

import av
from av.stream import Disposition

from unletter.errors import ImageError
from unletter.formats.document import Extent
from unletter.formats.video.encoder import Encoder
from unletter.formats.video.frame import VideoFrame
from unletter.formats.video.kinds import Container
from unletter.runtime.threads import scheduling_kept, usable_cores

MOST_PIXELS = 4096 * 2304
PICTURES = Disposition.attached_pic | Disposition.timed_thumbnails | Disposition.still_image
HARMLESS_TAGS = ("language", "timecode")
STALE_TAGS = (
    *("_statistics", "bps", "number_of", "duration"),
    *("encoder", "major_brand", "minor_version", "compatible_brands"),
)
"""Matroska's statistics, and the marks of the last writer."""
MISSING_SECONDS = 1.0
"""A file that ends this much before its header says is cut short."""

os.environ.setdefault("SVT_LOG", "1")  # that encoder logs past FFmpeg


@contextmanager
def _blaming(reason: str) -> Iterator[None]:
    """The system's errors, such as a full disk, speak for themselves."""
    try:
        yield
    except (av.FFmpegError, ValueError) as error:
        detail = getattr(error, "strerror", error)
        raise ImageError(f"{reason}: {detail}") from error


def _shown(streams: Iterable[Any]) -> list[Any]:
    return [stream for stream in streams if not stream.disposition & PICTURES]


def _tags(tags: dict[str, str], strip: bool) -> dict[str, str]:
    return {
        name: value
        for name, value in tags.items()
        if (name in HARMLESS_TAGS or not strip) and not name.lower().startswith(STALE_TAGS)
    }


class Video:
    """Making it reads the header only, and it keeps no file open."""

    def __init__(self, source: Path, container: Container):
        self._source, self.container = source, container
        with self._opened() as file:
            if not (tracks := _shown(file.streams.video)):
                raise ImageError("it has no video track, or is cut short")
            if len(tracks) > 1:
                raise ImageError(f"it has {len(tracks)} video tracks, and the limit is one")
            (track,) = tracks
            if not (codec := track.cctx) or not codec.pix_fmt:
                raise ImageError("its picture is damaged, or in a codec that FFmpeg cannot decode")
            if codec.width * codec.height > MOST_PIXELS:
                raise ImageError("larger than the limit for video, which is 4096×2304")
            if track.metadata.get("alpha_mode", track.metadata.get("ALPHA_MODE")) == "1":
                raise ImageError("it has transparency, which is not supported in video")
            if (dolby := codec.coded_side_data.get("dovi_conf")) and not dolby[7]:
                raise ImageError("its colours need Dolby Vision's data, which cannot be written")
            self._track, self._step = track.index, 1 / float(track.guessed_rate or 25)
            self.seconds = (file.duration or 0) / av.time_base
            count = track.frames or round(self.seconds / self._step)
            self.extent = Extent(codec.width, codec.height, max(1, count))

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        with self._source.open("rb") as reader:
            with _blaming("the video is damaged or cut short"):
                file = av.open(reader, "r", self.container.reader)
            with file:
                yield file

    def check_whole(self) -> None:
        """Reads the file through without decoding, which takes a moment beside erasing it."""
        with self._opened() as file, _blaming("the video is damaged or cut short"):
            end, count, track = 0.0, 0, file.streams[self._track]
            for packet in (packet for packet in file.demux() if packet.size):
                if packet.is_corrupt:
                    raise ImageError("the video is damaged or cut short")
                ticks = (packet.dts or 0 if packet.pts is None else packet.pts) + packet.duration
                end = max(end, ticks * float(packet.time_base))
                count += packet.stream is track
            # AVI's reader guesses a shorter length for a short file, but leaves the count.
            stated = track.frames * self._step if self.container.reader == "avi" else self.seconds
            if end < stated - MISSING_SECONDS and count != track.frames:
                raise ImageError(f"the video is cut short, at {end:.1f} of {stated:.1f} seconds")

    def check_writable(self, into: Container | None, crf: int | None) -> None:
        """Writes a header to nowhere, so that a wrong choice is refused before the work."""
        into = into or self.container
        with self._opened() as source, _blaming(f"it cannot be written as {into.name}"):
            output = av.open(io.BytesIO(), "w", into.writer)
            copy = _Copy(source, output, into, strip=False, no_words=False)
            copy.add_streams(source.streams[self._track], self.frame_at(0), crf)
            output.close()

    def frames(self) -> Iterator[VideoFrame]:
        """Each call reads from the start."""
        with self._opened() as file, _blaming("the video is damaged"):
            track, end = file.streams[self._track], None
            track.cctx.thread_type, ticks = "AUTO", float(track.time_base)
            track.cctx.thread_count = min(8, usable_cores() + 1)
            last = float("-inf")
            for number, decoded in enumerate(file.decode(track)):
                if (decoded.width, decoded.height) != self.extent[:2]:
                    raise ImageError(f"its picture changes size at frame {number}")
                stamp = decoded.best_effort_timestamp
                start = (end or 0.0) if stamp is None else stamp * ticks
                last = start = max(start, last + ticks)  # an encoder takes no time twice
                end = start + (decoded.duration * ticks or self._step)
                yield VideoFrame(decoded, number, start, end)

    def frame_at(self, seconds: float) -> VideoFrame:
        """The first from then on, or else the last."""
        with self._opened() as file, _blaming("the video is damaged"):
            time, decoded = (file.start_time or 0) / av.time_base + seconds, None
            file.seek(round(time * av.time_base))
            for decoded in file.decode(file.streams[self._track]):
                if decoded.time is None or decoded.time >= time:
                    break
            if decoded is None:
                raise ImageError("the video is damaged or cut short")
            return VideoFrame(decoded, 0, time, time + self._step)

    def write(
        self,
        frames: Iterable[VideoFrame],
        stream: BinaryIO,
        strip_metadata: bool = False,
        into: Container | None = None,
        crf: int | None = None,
        drop_subtitles: bool = False,
    ) -> bool:
        """Takes back all of its frames, or none if all are untouched. As `Document.write`."""
        frames = iter(frames)
        changed = next((frame for frame in frames if frame.is_changed), None)
        if not (changed or strip_metadata or into):
            with self._source.open("rb") as file:
                shutil.copyfileobj(file, stream)
            return False
        # To read the untouched ones again costs less than to hold or to code them.
        again = (
            chain(islice(self.frames(), changed.number), [changed], frames) if changed else frames
        )
        into = into or self.container
        has_own_tags = into.reader == "mov" and not strip_metadata
        with self._opened() as source, _blaming(f"it cannot be written as {into.name}"):
            is_namespaced = has_own_tags and any("." in name for name in source.metadata)
            options = {"movflags": "use_metadata_tags"} if is_namespaced else {}
            output = av.open(stream, "w", into.writer, options | {"avoid_negative_ts": "disabled"})
            try:
                copy, first = (
                    _Copy(source, output, into, strip_metadata, drop_subtitles),
                    next(again, None),
                )
                copy.add_streams(source.streams[self._track], first, crf)
                copy.write(chain([first], again, [None]) if first else ())
            except BaseException:
                with suppress(av.FFmpegError, OSError):
                    output.close()
                raise
            output.close()
        return True


class _Copy:
    """One file's streams into another, in step."""

    def __init__(self, source: Any, output: Any, into: Container, strip: bool, no_words: bool):
        self._source, self._output, self._into = source, output, into
        self._strip, self._no_words = strip, no_words
        self._copies: dict[int, Any] = {}
        self._encoder: Encoder | None = None

    def _is_copied(self, stream: Any) -> bool:
        if stream.type == "data":  # a writer makes the tracks of chapters and timecode anew
            is_made_anew = "timecode" in stream.metadata or stream.name == "bin_data"
            return bool(stream.name and not is_made_anew and not self._strip)
        if stream.type == "attachment":
            return not (self._strip or (stream.mimetype or "").startswith("image/"))
        is_words = stream.type == "subtitle" and self._no_words
        return not (is_words or stream.disposition & PICTURES)

    def add_streams(self, track: Any, first: VideoFrame | None, crf: int | None) -> None:
        """Without a `first` frame, the track is copied too."""
        source, output, copies = self._source, self._output, self._copies
        for stream in filter(self._is_copied, source.streams):
            if stream is track and first:
                self._encoder = Encoder(output, self._into, track, first, crf)
                new = self._encoder.stream
            else:
                new = copies[stream.index] = output.add_stream_from_template(stream, opaque=True)
            if stream.type != "attachment":
                new.metadata.clear()
                new.metadata.update(_tags(stream.metadata, self._strip))
                new.disposition, new.time_base = stream.disposition, stream.time_base
        output.metadata.update(_tags(source.metadata, self._strip))
        chapters = source.chapters()
        output.set_chapters([c | {"metadata": {}} if self._strip else c for c in chapters])
        with scheduling_kept():
            output.start_encoding()

    def write(self, frames: Iterable[VideoFrame | None]) -> None:
        """After the last frame comes None."""
        source, output, copies = self._source, self._output, self._copies
        packets = (p for p in source.demux() if p.size and p.stream.index in copies)
        waiting = next(packets, None)

        def copy_until(seconds: float) -> None:
            nonlocal waiting
            while waiting and (waiting.dts or 0) * float(waiting.time_base) <= seconds:
                waiting.stream = copies[waiting.stream.index]
                output.mux(waiting)
                waiting = next(packets, None)

        for frame in frames:
            assert self._encoder
            for packet in self._encoder.packets(frame):
                copy_until(packet.dts * float(packet.time_base))
                output.mux(packet)
        copy_until(float("inf"))
