"""The policy's server as a Ray actor."""

import ray

from unletter.rpc.client import Endpoint
from unletter.settings import Settings
from unletter.threads import limit_threads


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
