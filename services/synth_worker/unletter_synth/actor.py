"""A synthesis worker as a Ray actor. Its batches go to the object store."""

from pathlib import Path

from unletter.rpc.client import Endpoint, PolicyClient
from unletter.settings import Settings
from unletter.threads import limit_threads
from unletter_synth.source_list import read_sources
from unletter_synth.worker import SynthWorker


class SynthActor(SynthWorker):
    def __init__(self, sources: Path, settings: Settings, cache: Path, policy: Endpoint | None):
        limit_threads(1)
        super().__init__(
            read_sources(sources), settings, cache, PolicyClient(policy) if policy else None
        )
