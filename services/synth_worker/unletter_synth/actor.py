"""A synthesis worker as a Ray actor. Its batches go to the object store."""

from pathlib import Path

from unletter.runtime.threads import limit_threads
from unletter.training.batches import Batch
from unletter.training.rpc.client import Endpoint, PolicyClient
from unletter.training.settings import Settings
from unletter_synth.material.source_list import Material
from unletter_synth.worker import SynthWorker


class SynthActor:
    def __init__(self, material: Material, settings: Settings, cache: Path):
        limit_threads(1)
        self._policy = PolicyClient()
        self._worker = SynthWorker(material, settings, cache, self._policy)

    def batch(self, number: int, policy: Endpoint | None) -> Batch:
        """`policy` is where it listens now: a policy that was started again has a new address."""
        self._policy.connect(policy)
        batch = self._worker.batch(number)
        batch.calls = self._policy.take_calls()
        return batch

    def held_out(self) -> Batch:
        return self._worker.held_out()
