"""Trains a stage on one Linux machine: train.py CONFIG FONTS RUN INIT IMAGES...

It is `unletter train` with forked workers in place of Ray's, and without a policy or a verdict.
"""

import mmap
import os
import sys
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ProcessPoolExecutor, wait
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from unletter.runtime.threads import limit_threads
from unletter.training.batches import Batch
from unletter.training.settings import Settings, load_settings
from unletter_synth.material.inputs import prepared
from unletter_synth.material.source_list import material_of
from unletter_synth.worker import SynthWorker
from unletter_trainer.job import preflight
from unletter_trainer.learning.trainer import Trainer
from unletter_trainer.run_folder import RunFolder

SHOW_EVERY_S = 20
INHERITED: list[ForkedFeed] = []


def _made(number: int, slot: int) -> Batch:
    (feed,) = INHERITED
    batch = feed.worker.batch(number)
    for name, planes in batch.planes.items():
        feed.slots[name][slot] = planes
    return replace(batch, planes={})


def _held_out() -> Batch:
    return INHERITED[0].worker.held_out()


class ForkedFeed:
    """Batches come through shared memory: a pipe could not keep up with a GPU."""

    def __init__(self, worker: SynthWorker, settings: Settings):
        count = (settings.workers or 1) * settings.prefetch + 1
        self.worker, self.slots = worker, {}
        for name, planes in worker.batch(0).planes.items():
            memory = mmap.mmap(-1, count * planes.nbytes)
            self.slots[name] = np.frombuffer(memory, np.uint8).reshape(count, *planes.shape)
        INHERITED.append(self)
        self.pool = ProcessPoolExecutor(settings.workers or 1, get_context("fork"), os.nice, (5,))
        self._held_out = self.pool.submit(_held_out)  # this forks, before torch starts its threads
        self._free, self._pending = [*range(count)], deque[tuple[Future[Batch], int]]()

    def batch(self, numbers: Iterator[int], patience_s: float) -> Batch | None:
        """It is valid until the next call."""
        while self._free:
            slot = self._free.pop()
            self._pending.append((self.pool.submit(_made, next(numbers), slot), slot))
        if not wait([self._pending[0][0]], patience_s).done:
            return None
        made, slot = self._pending.popleft()
        self._free.append(slot)
        return replace(made.result(), planes={name: s[slot] for name, s in self.slots.items()})

    def held_out(self, patience_s: float) -> Batch:
        return self._held_out.result()


def main(config: str, fonts: str, output: str, init: str, *images: str) -> None:
    limit_threads(1)
    run = RunFolder(Path(output).absolute())
    settings = load_settings(Path(config), fonts=[fonts], init=init)
    sources, _, settings = prepared([*map(Path, images)], settings, run.path)
    with preflight.claimed(run):
        preflight.keep_start(settings, run, run.position())
        material = material_of(sources, [], settings.held_out)
        feed = ForkedFeed(SynthWorker(material, settings, run.cache(settings)), settings)
        try:
            trainer, started = Trainer(settings, run, feed, None), time.monotonic()
            while (status := trainer.advance(SHOW_EVERY_S)).progress < 1:
                print(f"{time.monotonic() - started:.0f} s", status.metrics, flush=True)
            print(trainer.finish().metrics)
        finally:
            feed.pool.shutdown(cancel_futures=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
