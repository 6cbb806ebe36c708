"""Erasing, through Python, the command, HTTP and `eval`."""

import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from statistics import median
from typing import Any

import httpx
import numpy as np
from PIL import Image

from benchmarks import baselines, inputs, peer
from benchmarks.inputs import Bench
from benchmarks.measuring import Row, cost, ms, seconds_each, unletter
from unletter import Eraser, Selection
from unletter.runtime.threads import usable_cores


def _eraser(detector: Any) -> Eraser:
    return Eraser(detector=detector)


def warm(bench: Bench) -> Iterator[Row]:
    works: dict[str, baselines.Erase] = {name: _eraser(name).erase for name in bench.detectors}
    if "auto" in works and peer.PYTHON.exists():
        works["OCR + Telea"] = baselines.ocr_and_telea()
    times = seconds_each(works, bench.posters, bench.size(3, 1))
    few = bench.posters[: bench.size(3, 1)]
    times |= seconds_each({"EraseNet": baselines.erasenet()}, few, bench.size(3, 1))
    peers = [name for name in times if name not in bench.detectors]
    for name in peers:
        yield Row(f"A poster: {name}", ms(times[name]))
    targets = {"builtin": "2.5× OCR + Telea", "auto": "1.2× OCR + Telea"}
    for name in bench.detectors:
        ratios = ", ".join(f"{times[other] / times[name]:.1f}× {other}" for other in peers)
        yield Row(f"A poster, Python, `{name}`", ms(times[name]), ratios, targets[name])


def pages(bench: Bench) -> Iterator[Row]:
    if "auto" not in bench.detectors or not peer.PYTHON.exists():
        return
    works: dict[str, baselines.Erase] = {"own": Eraser().erase, "peer": baselines.ocr_and_telea()}
    drawn = {"A comic page": inputs.comic(), "A 1080p screenshot": inputs.screenshot(1920, 1080)}
    for name, page in drawn.items():
        side = bench.size(max(page.shape), 240)
        times = seconds_each(works, [page[:side, :side].copy()], bench.size(3, 1))
        ratio = f"{times['peer'] / times['own']:.1f}× OCR + Telea"
        yield Row(f"{name}, Python, `auto`", f"{times['own']:.2f} s", ratio, "1.5×")


def choices(bench: Bench) -> Iterator[Row]:
    eraser, sizes = _eraser(bench.detectors[-1]), [(640, 360), (1920, 1080)]
    small, large = (
        inputs.screenshot(*size) for size in ([(320, 200)] * 2 if bench.quick else sizes)
    )
    stroke = np.zeros((360, 640), bool)
    stroke[80:100, 30:200] = True
    works: dict[str, baselines.Erase] = {
        "`--overlay`": partial(eraser.erase, selection=Selection(overlay=True)),
        "A brush stroke": partial(eraser.process, selection=Selection(brush=stroke), found=[]),
    }
    if eraser.detector != "builtin":
        works["`--redact`"] = partial(eraser.process, selection=Selection(redact=["email"]))
    few, many = (seconds_each(works, [page], bench.size(3, 1)) for page in (small, large))
    for name in works:
        ratio = f"{many[name] / few[name]:.1f}× the time of a tenth of the words"
        yield Row(f"{name} on a 1080p screenshot, Python", ms(many[name]), ratio, "at most 10×")


def cold(bench: Bench) -> Iterator[Row]:
    def seconds(command: list[str]) -> float:
        return median(cost(command).seconds for _ in range(bench.size(5, 1)))

    torch = seconds([sys.executable, "-c", "import torch"])
    for name in bench.detectors:
        files = bench.folder / "posters/000.png", "-o", bench.folder / "cold.png"
        own = seconds(unletter("erase", *files, "--detector", name))
        ratio, target = f"{own / torch:.2f} of `import torch`", "1" if name == "builtin" else "1.5"
        yield Row(f"A poster, cold command, `{name}`", f"{own:.2f} s", ratio, f"under {target}")


def http(bench: Bench) -> Iterator[Row]:
    command = unletter("serve", "--port", 0, "--detector", "builtin")
    files = [path.read_bytes() for path in sorted((bench.folder / "posters").iterdir())]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr
            (url,) = re.findall(r"http://\S+", server.stderr.readline())
            with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:

                def post(file: bytes) -> object:
                    return client.post("/v1/erase", files={"image": file}).raise_for_status()

                works = {"http": post, "python": _eraser("builtin").erase}
                times = seconds_each(works, files, bench.size(3, 1))  # type: ignore[arg-type]
        finally:
            server.terminate()
    ratio = f"{times['http'] / times['python']:.2f} of the same from Python"
    yield Row("A PNG poster, HTTP, `builtin`", ms(times["http"]), ratio)


def folder(bench: Bench) -> Iterator[Row]:
    for name in bench.detectors:
        count = bench.size(1000 if name == "builtin" else 200, 4)
        (many := bench.folder / f"many-{name}").mkdir()
        for number in range(count):
            poster = bench.posters[number % len(bench.posters)]
            Image.fromarray(poster).save(many / f"{number}.jpg", quality=92)
        spent = cost(unletter("erase", many, "-o", f"{many}-clean", "--detector", name))
        busy = f"{spent.cpu_seconds / spent.seconds:.2f} of {usable_cores()} cores busy"
        each = f"{ms(spent.seconds / count)} each, {spent.peak_bytes / 1e9:.1f} GB"
        yield Row(f"{count:,} JPEG posters, command, `{name}`", each, busy, "all busy")


def large(bench: Bench) -> Iterator[Row]:
    sizes = (0.1, 1.0) if bench.quick else (2.4, 24.0)
    for size in sizes:
        inputs.photo(size).save(bench.folder / f"{size}.jpg", quality=92)
    for name in bench.detectors[: bench.size(2, 1)]:
        erase = partial(unletter, "erase", "-o", bench.folder / "large.jpg", "--detector", name)
        small, big = (cost(erase(bench.folder / f"{size}.jpg")) for size in sizes)
        yield Row(
            f"{sizes[1]:g} megapixels, command, `{name}`",
            f"{big.seconds:.1f} s, {big.peak_bytes / 1e9:.2f} GB",
            f"{big.seconds / small.seconds:.1f}× the time of {sizes[0]:g}",
            "at most 10×, under 1.5 GB",
        )


def words(bench: Bench) -> Iterator[Row]:
    counts = (2, 20) if bench.quick else (50, 500)
    for name in bench.detectors[: bench.size(2, 1)]:
        erase = _eraser(name).erase
        few, many = (seconds_each({"": erase}, [inputs.page(n)], 1)[""] for n in counts)
        ratio = f"{many / few:.1f}× the time of {counts[0]}"
        yield Row(
            f"A page of {counts[1]} words, Python, `{name}`", f"{many:.2f} s", ratio, "at most 10×"
        )


def evaluation(bench: Bench) -> Iterator[Row]:
    for name in ("images", "labels"):
        shutil.copytree(bench.folder / "posters", bench.folder / "set" / name)
    options = "-o", bench.folder / "scores", "--no-fid"
    spent = cost(unletter("eval", bench.folder / "set", *options))
    yield Row(f"`eval` on {len(bench.posters)} pairs, without FID", f"{spent.seconds:.1f} s")
