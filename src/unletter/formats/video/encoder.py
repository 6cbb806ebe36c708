"""Coding frames as the input's were coded: the same codec, samples, colour tags and HDR data."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import islice
from typing import Any, NamedTuple

import av

from unletter.errors import ImageError
from unletter.formats.video.frame import VideoFrame
from unletter.formats.video.kinds import Container
from unletter.runtime.threads import giving_way, scheduling_kept, usable_cores

TAGS = ("color_range", "color_primaries", "color_trc", "colorspace", "chroma_sample_location")
LAMBDA = 118  # FFmpeg's unit of quality


class Coding(NamedTuple):
    options: dict[str, str]
    crf: int | None = None
    """The default, at which no loss shows; None if the encoder has no such setting."""
    most_crf: int = 63


CODINGS = {
    "libx264": Coding({"preset": "veryfast"}, 16, 51),
    "libx264rgb": Coding({"preset": "veryfast"}, 12, 51),
    "libx265": Coding({"preset": "superfast"}, 17, 51),
    "libvpx-vp9": Coding({"b": "0", "cpu-used": "5", "row-mt": "1"}, 18),
    "libvpx": Coding({"b": "200M", "cpu-used": "4"}, 6),
    "libsvtav1": Coding({"preset": "10"}, 20),
    "prores_ks": Coding({}),
    "dnxhd": Coding({}),
    "ffv1": Coding({}),
}
BY_QUANTISER = Coding({"flags": "+qscale", "global_quality": str(2 * LAMBDA), "qmax": "2"})
ENCODERS = {
    "h264": ("libx264", "libx264rgb"),
    "hevc": ("libx265",),
    "vp9": ("libvpx-vp9",),
    "vp8": ("libvpx",),
    "av1": ("libsvtav1",),
    "prores": ("prores_ks",),
}
PRORES_PROFILES = {"apco": "0", "apcs": "1", "apcn": "2", "apch": "3", "ap4h": "4", "ap4x": "5"}


def _formats(encoder: str) -> list[str] | None:
    """Empty if there is no such encoder, and None if it takes any."""
    try:
        formats = av.Codec(encoder, "w").video_formats
    except ValueError:
        return []
    return [known.name for known in formats] if formats else None


def _choices(
    source: Any, first: VideoFrame, into: Container, fits: bool
) -> Iterator[tuple[str, str]]:
    """Encoders, the codec's own first, each with the format that it is to get."""
    codec = source.cctx.codec.canonical_name
    planar = first.decoded.format.name
    opaque = planar.replace("yuva", "yuv").replace("gbrap", "gbrp")
    formats = [first.original_format, planar, opaque, *["bgr0"] * (opaque == "gbrp")]
    if codec == "prores":  # its decoder gives 4444 with 12 bits, and its encoder takes 10
        formats.append(opaque.replace("12", "10"))
    for name in (*ENCODERS.get(codec, (codec,)) * fits, into.encoder, "libx264rgb", "libx265"):
        taken = _formats(name)
        yield from islice(((name, f) for f in formats if taken is None or f in taken), 1)


def _light_parameters(encoder: str, frame: av.VideoFrame) -> Iterator[str]:
    """HDR10's data, which encoders take only as text."""
    is_av1 = encoder == "libsvtav1"
    if display := frame.side_data.get("MASTERING_DISPLAY_METADATA"):
        *terms, has_colours, has_light = struct.unpack_from("22i", bytes(display))
        if has_colours and has_light:
            values = [*map(Fraction, terms[::2], terms[1::2], strict=True)]
            units = [50_000] * 8 + [10_000] * 2
            n = [float(v) if is_av1 else round(v * u) for v, u in zip(values, units, strict=True)]
            text = "G({2},{3})B({4},{5})R({0},{1})WP({6},{7})L({9},{8})".format(*n)
            yield f"{'master' if encoder == 'libx265' else 'mastering'}-display={text}"
    if light := frame.side_data.get("CONTENT_LIGHT_LEVEL"):
        name = {"libx265": "max-cll", "libsvtav1": "content-light"}.get(encoder, "cll")
        yield "{}={},{}".format(name, *struct.unpack_from("2I", bytes(light)))


def _options(name: str, source: Any, first: av.VideoFrame, crf: int | None) -> dict[str, str]:
    coding = CODINGS.get(name, BY_QUANTISER)
    options, own = dict(coding.options), list(_light_parameters(name, first))
    if coding.crf is not None:
        if crf is not None and crf > coding.most_crf:
            raise ImageError(f"--crf goes up to {coding.most_crf} for its codec")
        options["crf"] = str(coding.crf if crf is None else crf)
    elif crf is not None:
        raise ImageError(f"its codec, {source.cctx.codec.canonical_name}, has no --crf")
    if name == "prores_ks":
        options["profile"] = PRORES_PROFILES.get(source.cctx.codec_tag, "")
    if name == "dnxhd":
        options["profile"] = str(source.cctx.profile).lower().replace(" ", "_")
    if first.interlaced_frame and name in ("libx264", "mpeg2video", "mpeg4", "prores_ks"):
        options["flags"] = options.get("flags", "") + "+ildct+ilme"
    if name.startswith(("libx26", "libsvt")):
        quiet = ["log-level=none"] * (name == "libx265")
        options[f"{name[3:].removesuffix('rgb')}-params"] = ":".join(own + quiet)
    return {option: value for option, value in options.items() if value}


def _opened(
    name: str, layout: str, into: Container, source: Any, first: VideoFrame, crf: int | None
) -> tuple[Any, dict[str, str]]:
    context: Any = av.CodecContext.create(name, "w")
    context.width, context.height = first.decoded.width, first.decoded.height
    context.pix_fmt, context.framerate = layout, source.guessed_rate or 25
    # These two count time in 16 bits, and in frames.
    is_coarse = name == "mpeg4" and source.time_base.denominator > 65535
    context.time_base = Fraction(1, 60_000) if is_coarse else source.time_base
    if name == "mpeg2video":
        context.time_base = 1 / context.framerate
    context.sample_aspect_ratio = source.sample_aspect_ratio or Fraction(0)
    for tag in (*TAGS, "field_order"):
        setattr(context, tag, getattr(source.cctx, tag))
    options = _options(name, source, first.decoded, crf)
    if into.writer == "avi":  # it holds no times, and frames out of order would come late
        options["bf"] = "0"
    else:
        options["flags"] = options.get("flags", "") + "+global_header"
    context.options, context.thread_type, context.thread_count = options, "AUTO", usable_cores() + 1
    context.gop_size = min(600, round(5 * float(context.framerate)) + 1)
    # Its bursts would hold up the filling, which it then waits for.
    giving_way(scheduling_kept()(context.open))
    return context, options


class Encoder:
    """Adds its stream to the output, and gives packets that belong to it."""

    def __init__(
        self, output: Any, into: Container, source: Any, first: VideoFrame, crf: int | None
    ):
        codec, self._source = source.cctx.codec.canonical_name, source
        for name, layout in _choices(source, first, into, codec in output.supported_codecs):
            with suppress(av.FFmpegError):  # some take only certain sizes and rates
                self._context, self._options = _opened(name, layout, into, source, first, crf)
                break
        else:
            raise ImageError(f"no encoder takes its size and pixels ({first.original_format})")
        context, self._format = self._context, layout
        # A copy of the stream's header keeps what only the container holds, as VP9's HDR data.
        # Dolby Vision's part of it would promise what the new frames lack.
        is_same = context.codec.canonical_name == codec
        is_copy = is_same and "dovi_conf" not in source.cctx.coded_side_data
        if is_copy:
            self.stream = output.add_stream_from_template(source, opaque=True)
        else:
            self.stream = self._new_stream(output, name)
        self.stream.cctx.extradata, self.stream.cctx.pix_fmt = context.extradata, self._format
        self.stream.cctx.reorder_depth = context.reorder_depth
        if context.codec.canonical_name == "hevc" and into.reader == "mov":
            self.stream.cctx.codec_tag = "hvc1"  # Apple's players take no other
        elif name == "prores_ks":
            self.stream.cctx.codec_tag = context.codec_tag
        self._durations: dict[int, int] = {}

    def _new_stream(self, output: Any, name: str) -> Any:
        context, source = self._context, self._source
        stream = output.add_stream(name, context.framerate, self._options)
        for field in (*TAGS, "width", "height", "time_base", "sample_aspect_ratio", "pix_fmt"):
            setattr(stream.cctx, field, getattr(context, field))
        if matrix := source.cctx.coded_side_data.get("display_matrix"):
            stream.set_display_matrix(struct.unpack("9i", matrix))
        return stream

    def packets(self, frame: VideoFrame | None) -> Iterator[Any]:
        """None gives the last ones."""
        picture, ticks = None, float(self._context.time_base)
        if frame:
            picture = frame.decoded.reformat(format=self._format)
            picture.pict_type, picture.time_base = 0, self._context.time_base
            picture.pts = round(frame.start / ticks)
            picture.duration = self._durations[picture.pts] = round(frame.end / ticks) - picture.pts
        for packet in self._context.encode(picture):
            packet.stream, packet.duration = self.stream, self._durations.pop(packet.pts, 0)
            yield packet
