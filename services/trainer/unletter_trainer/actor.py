"""The trainer as a Ray actor, fed from the object store."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import ray
from ray.exceptions import ObjectLostError, OutOfMemoryError, RayActorError

from unletter.runtime.threads import limit_threads, usable_cores
from unletter.training.batches import Batch
from unletter.training.rpc.client import Endpoint, PolicyClient
from unletter.training.settings import Settings
from unletter_trainer.run_folder import RunFolder
from unletter_trainer.status import Status

DEATHS = (RayActorError, ObjectLostError, OutOfMemoryError)


class ObjectStoreFeed:
    """Keeps `depth` requests in flight for each worker. A dead worker's requests are dropped."""

    def __init__(self, depth: int):
        self.workers: dict[Any, str] = {}
        """Each one's name, by its handle."""
        self.policy: Endpoint | None = None
        self._depth, self._pending, self._held_out = depth, dict[Any, Any](), dict[Any, Any]()

    def employ(self, workers: dict[Any, str]) -> None:
        self.workers = workers
        for requests in (self._pending, self._held_out):
            for request in [r for r, worker in requests.items() if worker not in workers]:
                del requests[request]

    def _first_ready(self, requests: dict[Any, Any], patience_s: float) -> Batch | None:
        ready, _ = ray.wait(list(requests), timeout=patience_s) if requests else ([], [])
        for request in ready:
            worker = requests.pop(request)
            try:
                batch = ray.get(request)
            except DEATHS:
                self.employ({w: name for w, name in self.workers.items() if w != worker})
                return None
            batch.worker = self.workers[worker]
            return batch
        return None

    def batch(self, numbers: Iterator[int], patience_s: float) -> Batch | None:
        busy = Counter(self._pending.values())
        for worker in self.workers:
            for _ in range(self._depth - busy[worker]):
                self._pending[worker.batch.remote(next(numbers), self.policy)] = worker
        return self._first_ready(self._pending, patience_s)

    def held_out(self, patience_s: float) -> Batch | None:
        if not self._held_out and (worker := next(iter(self.workers), None)):
            self._held_out[worker.held_out.remote()] = worker
        return self._first_ready(self._held_out, patience_s)


class TrainerActor:
    def __init__(self, settings: Settings, run: RunFolder):
        self._settings, self._run = settings, run
        self._feed, self._policy = ObjectStoreFeed(settings.prefetch), PolicyClient()
        self._threads = 0

    @cached_property
    def _trainer(self) -> Any:
        """Made on first use: Ray passes on a method's error as it is, but not a constructor's."""
        from unletter_trainer.learning.trainer import Trainer

        return Trainer(self._settings, self._run, self._feed, self._policy)

    def advance(
        self, seconds: float, workers: dict[Any, str], policy: Endpoint | None, neighbours: int
    ) -> Status:
        """`neighbours` is how many of the workers use this machine's cores."""
        self._feed.employ(workers)
        self._feed.policy = policy
        self._policy.connect(policy)
        trainer = self._trainer
        # A worker that feeds a small machine's CPU is mostly idle, so it needs no core of its own.
        threads = self._settings.threads or max(min(2, cores := usable_cores()), cores - neighbours)
        if threads != self._threads:
            limit_threads(threads)
            self._threads = threads
        status = trainer.advance(seconds)
        status.activity.calls += self._policy.take_calls()
        return status

    def finish(self) -> Status:
        return self._trainer.finish()
