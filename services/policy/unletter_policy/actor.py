"""The policy's server as a Ray actor."""

import ray

from unletter.runtime.threads import limit_threads
from unletter.training.rpc.client import Endpoint
from unletter.training.settings import Settings


class PolicyActor:
    def __init__(self, settings: Settings, snapshot: bytes | None):
        from unletter_policy.policy import Policy  # here, so that the job need not load torch
        from unletter_policy.server import PolicyServer

        limit_threads(1)
        self._policy = Policy(settings, snapshot)
        self._server = PolicyServer(self._policy, ray.util.get_node_ip_address())
        self._told = self._policy.version

    def latest(self) -> tuple[Endpoint, bytes | None]:
        """Where it listens, and its state if it has learnt since the last call."""
        told, self._told = self._told, self._policy.version
        return self._server.endpoint, self._policy.snapshot() if told != self._told else None
