"""A synthesis worker as a Ray actor. Its batches go to the object store."""

from pathlib import Path

import ray

from unletter.rpc.client import Endpoint, PolicyClient
from unletter.settings import Settings
from unletter.threads import limit_threads
from unletter_synth.worker import SynthWorker


class SynthActor(SynthWorker):
    def __init__(
        self, sources: list[ray.ObjectRef], settings: Settings, cache: Path, policy: Endpoint | None
    ):
        limit_threads(1)
        super().__init__(
            ray.get(sources[0]), settings, cache, PolicyClient(policy) if policy else None
        )
