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
from PIL import Image

from benchmarks import baselines, inputs
from benchmarks.inputs import Bench
from benchmarks.measuring import Row, cost, ms, seconds_each, unletter
from unletter import Eraser
from unletter.runtime.threads import usable_cores


def _eraser(detector: Any) -> Eraser:
    return Eraser(detector=detector)


def warm(bench: Bench) -> Iterator[Row]:
    works: dict[str, baselines.Erase] = {name: _eraser(name).erase for name in bench.detectors}
    if "auto" in works:
        works["OCR + Telea"] = baselines.ocr_and_telea()
    times = seconds_each(works, bench.posters, bench.size(5, 1))
    few = bench.posters[: bench.size(3, 1)]
    times |= seconds_each({"EraseNet": baselines.erasenet()}, few, bench.size(3, 1))
    peers = [name for name in times if name not in bench.detectors]
    for name in peers:
        yield Row(f"A poster: {name}", ms(times[name]))
    targets = {"builtin": "2× OCR + Telea, 20× EraseNet", "auto": "8× EraseNet"}
    for name in bench.detectors:
        ratios = ", ".join(f"{times[peer] / times[name]:.1f}× {peer}" for peer in peers)
        yield Row(f"A poster, Python, `{name}`", ms(times[name]), ratios, targets[name])


def cold(bench: Bench) -> Iterator[Row]:
    def seconds(command: list[str]) -> float:
        return median(cost(command).seconds for _ in range(bench.size(5, 1)))

    torch = seconds([sys.executable, "-c", "import torch"])
    for name in bench.detectors:
        files = bench.folder / "posters/000.png", "-o", bench.folder / "cold.png"
        own = seconds(unletter("erase", *files, "--detector", name))
        ratio, target = f"{own / torch:.2f} of `import torch`", "under 1" * (name == "builtin")
        yield Row(f"A poster, cold command, `{name}`", f"{own:.2f} s", ratio, target)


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
