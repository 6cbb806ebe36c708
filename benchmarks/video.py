"""Erasing subtitles through the command, against FFmpeg coding the same video again."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from benchmarks import inputs
from benchmarks.inputs import Bench
from benchmarks.measuring import Row, cost, unletter

RATE, SUBTITLE_S = 25, 2.4
FFMPEG = "ffmpeg", "-v", "error", "-y"
CODED = "-preset", "veryfast", "-crf", "18", "-pix_fmt", "yuv420p"


def _subtitles(folder: Path, width: int, height: int, count: int) -> str:
    """Pictures with transparency, one after another; gives their pattern."""
    font, rng = ImageFont.load_default(height // 16), np.random.default_rng(0)
    for number in range(count):
        sheet, text = Image.new("RGBA", (width, height)), " ".join(rng.choice(inputs.WORDS, 6))
        style = {"anchor": "ms", "stroke_width": height // 240 + 1, "stroke_fill": "black"}
        ImageDraw.Draw(sheet).text((width / 2, 0.93 * height), text, "white", font, **style)  # type: ignore[arg-type]
        sheet.save(folder / f"subtitle-{number}.png", compress_level=1)
    return str(folder / "subtitle-%d.png")


def _clip(bench: Bench, height: int, seconds: float) -> Path:
    """The user's footage in a loop, or a drifting pattern, with subtitles throughout."""
    width, path = height * 16 // 9, bench.folder / f"{height}.mp4"
    footage = ["-f", "lavfi", "-i", f"mandelbrot=s={width}x{height}:maxiter=64,noise=c0s=6"]
    if bench.footage:
        footage = ["-stream_loop", "-1", "-i", str(bench.footage)]
    sheets = _subtitles(bench.folder, width, height, int(seconds / SUBTITLE_S) + 1)
    laid = f"[0]scale={width}:{height},fps={RATE}[ground];[ground][1]overlay"
    rest = "-filter_complex", laid, "-t", str(seconds), "-an", *CODED, path
    subprocess.run([*FFMPEG, *footage, "-r", str(1 / SUBTITLE_S), "-i", sheets, *rest], check=True)
    return path


def command(bench: Bench) -> Iterator[Row]:
    for height, seconds in [(180, 0.4)] if bench.quick else [(720, 30), (1080, 30)]:
        clip, output = _clip(bench, height, seconds), bench.folder / "clean.mp4"
        recoding = cost([*FFMPEG, "-i", str(clip), *CODED, str(output)])
        own = cost(unletter("erase", clip, "-o", output))
        yield Row(
            f"{seconds:g} s of {height}p with subtitles, command",
            f"{seconds * RATE / own.seconds:.1f} frames a second, {own.peak_bytes / 1e9:.2f} GB",
            f"{own.seconds / recoding.seconds:.1f}× the time of FFmpeg's `veryfast`",
            "at most 4×" if height == 720 else "under 1.5 GB",
        )
