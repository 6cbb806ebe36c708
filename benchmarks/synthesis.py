"""Synthesis: on one core, as `synth`, and in Ray's workers."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import count

import numpy as np

from benchmarks.inputs import Bench
from benchmarks.measuring import Row, cost, ms, unletter
from unletter.datasets.annotations import find_sources
from unletter.runtime.ray_runtime import running_ray
from unletter.runtime.threads import limit_threads, usable_cores
from unletter.training.settings import Settings, load_settings
from unletter.training.style import random_style
from unletter_synth.material.source_list import Material
from unletter_synth.material.study_cache import StudyCache
from unletter_synth.rendering.kit import Kit
from unletter_synth.rendering.layout import SynthesisFailed
from unletter_synth.samples.pairs import whole_pair
from unletter_synth.worker import SynthWorker

STE_SECONDS = 0.082
"""A pair of STE's released code on two cores like CI's. That code is not part of this project."""
SETTINGS: Settings = load_settings(detector="builtin", new_images_per_batch=8)


def _cpu_each(make: Callable[[int], int], calls: int) -> float:
    """Of each thing made, after as many calls again to fill the caches. Failures cost too."""
    sum(map(make, range(calls)))
    started = time.process_time()
    made = sum(map(make, range(calls, 2 * calls)))
    return (time.process_time() - started) / made


def one_core(bench: Bench) -> Iterator[Row]:
    limit_threads(1)
    sources, cache = find_sources(bench.folder / "posters"), bench.folder / "studies"
    studies, kit = [*map(StudyCache(cache, SETTINGS).study, sources)], Kit()

    def whole(number: int, poisson: bool) -> int:
        study = studies[number % len(studies)]
        style = random_style(np.random.default_rng(number), bool(study.replicable))
        with suppress(SynthesisFailed):
            whole_pair(study, style if poisson else style._replace(poisson=0), number, kit)
            return 1
        return 0

    for name, poisson, target in (("without", False, "8 ms"), ("with", True, "16 ms")):
        each = _cpu_each(lambda n, p=poisson: whole(n, p), bench.size(400, 4))  # type: ignore[misc]
        ratio = f"{STE_SECONDS / each:.0f}× STE's 82 ms"
        yield Row(f"A whole pair, {name} Poisson blending", f"{ms(each)} of CPU", ratio, target)
    worker = SynthWorker(Material(sources), SETTINGS, cache)
    each = _cpu_each(lambda n: len(worker.batch(n).planes["image"]), bench.size(300, 1))
    yield Row("Training crops", f"{1 / each:.0f} a second per core", "", "600")


def command(bench: Bench) -> Iterator[Row]:
    pairs = bench.size(200, 2)
    options = "-o", bench.folder / "pairs", "--count", pairs, "--detector", "builtin"
    spent = cost(unletter("synth", bench.folder / "posters", *options))
    yield Row(f"`synth`, {pairs} pairs as PNG files", f"{ms(spent.seconds / pairs)} each")


def workers(bench: Bench) -> Iterator[Row]:
    counts = sorted({1, 2, min(14, max(2, usable_cores() - 2))})
    material, numbers = Material(find_sources(bench.folder / "posters")), count()
    with running_ray():
        import ray

        from unletter_synth.actor import SynthActor
        from unletter_trainer.actor import ObjectStoreFeed

        kind = ray.remote(SynthActor).options(num_cpus=0)
        actors = [
            kind.remote(material, SETTINGS, bench.folder / "studies") for _ in range(counts[-1])
        ]

        def rate(size: int) -> float:
            feed, batches = ObjectStoreFeed(SETTINGS.prefetch), bench.size(250, 2) * size
            feed.employ(dict.fromkeys(actors[:size], ""))
            started = time.perf_counter()
            for _ in range(batches):
                assert feed.batch(numbers, 120)
            return batches * SETTINGS.batch_size / (time.perf_counter() - started)

        rate(counts[-1])
        one, *more = map(rate, counts)
    for size, pairs in zip(counts[1:], more, strict=True):
        target = {2: "1.8×", 14: "12×"}.get(size, "")
        yield Row(
            f"{size} Ray workers", f"{pairs:.0f} crops a second", f"{pairs / one:.2f}× one", target
        )
