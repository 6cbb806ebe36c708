"""Test videos with known grounds, made and read back by FFmpeg's own programs."""

import json
import subprocess

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

SIZE, RATE = (320, 176), 12


def scenery(seed, size=(640, 320)):
    """Soft blots with some grain: enough for motion to show, and nothing like text."""
    rng = np.random.default_rng(seed)
    layers = (
        weight
        * cv2.resize(rng.normal(size=(size[1] // cell, size[0] // cell, 3)), size, None, 0, 0, 2)
        for cell, weight in ((64, 30), (16, 14), (4, 7))
    )
    return (rng.uniform(70, 150, 3) + sum(layers)).clip(20, 200).astype(np.uint8)


def panned(scene, count, step=(2, 1)):
    return [scene[n * step[1] :, n * step[0] :][: SIZE[1], : SIZE[0]].copy() for n in range(count)]


def subtitled(frame, text, place=(30, 125), strength=1.0, height=26):
    image = Image.fromarray(frame)
    font = ImageFont.load_default(height)
    ImageDraw.Draw(image).text(place, text, "white", font, stroke_width=2, stroke_fill="black")
    return cv2.addWeighted(np.array(image), strength, frame, 1 - strength, 0)


def ffmpeg(*arguments, given=None):
    line = ["ffmpeg", "-v", "error", "-y", *map(str, arguments)]
    return subprocess.run(line, input=given, check=True, capture_output=True).stdout


def write_clip(path, frames, options="-pix_fmt yuv420p -crf 10", inputs=""):
    size = "{}x{}".format(*frames[0].shape[1::-1])
    raw = f"-f rawvideo -pix_fmt rgb24 -s {size} -r {RATE} -i - {inputs} {options}"
    ffmpeg(*raw.split(), path, given=np.array(frames).tobytes())
    return path


def read_clip(path, size=SIZE, layout="rgb24"):
    """As a player shows it: turned upright."""
    raw = ffmpeg("-i", path, *f"-map 0:V -vsync 0 -f rawvideo -pix_fmt {layout} -".split())
    return np.frombuffer(raw, np.uint8).reshape(-1, size[1], size[0], 3)


def probed(path):
    line = "ffprobe -v error -of json -show_streams -show_format -show_chapters -show_frames"
    found = json.loads(subprocess.check_output([*line.split(), path]))
    found["frames"] = [frame for frame in found["frames"] if frame["media_type"] == "video"]
    return found


def worst_errors(frames, grounds):
    """For each frame, in levels, once coding's own noise is blurred away."""
    errors = (cv2.blur(np.float32(a) - b, (3, 3)) for a, b in zip(frames, grounds, strict=True))
    return np.array([np.abs(error).max() for error in errors])
