"""The trainer as a Ray actor, fed from the object store."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import Any

import ray

from unletter.batches import Batch
from unletter.rpc.client import Endpoint, PolicyClient
from unletter.settings import Settings
from unletter.threads import limit_threads
from unletter_trainer.run_folder import RunFolder
from unletter_trainer.status import Status


def prefetched(workers: Sequence[Any], depth: int, numbers: Iterator[int]) -> Iterator[Batch]:
    """Batches as they become ready, with `depth` requests in flight for each worker and no more."""
    pending = {
        worker.batch.remote(next(numbers)): worker for _ in range(depth) for worker in workers
    }
    while True:
        (ready,), _ = ray.wait(list(pending))
        worker = pending.pop(ready)
        pending[worker.batch.remote(next(numbers))] = worker
        yield ray.get(ready)


class TrainerActor:
    def __init__(
        self,
        settings: Settings,
        run: RunFolder,
        workers: Sequence[Any],
        policy: Endpoint | None,
        threads: int,
    ):
        self._arguments = (
            settings,
            run,
            partial(prefetched, workers, settings.prefetch),
            PolicyClient(policy) if policy else None,
        )
        self._threads = threads

    @cached_property
    def _trainer(self) -> Any:
        """Made on first use: Ray passes on a method's error as it is, but not a constructor's."""
        from unletter_trainer.trainer import Trainer

        limit_threads(self._threads)
        return Trainer(*self._arguments)

    def advance(self, seconds: float) -> Status:
        return self._trainer.advance(seconds)

    def finish(self) -> Status:
        return self._trainer.finish()
