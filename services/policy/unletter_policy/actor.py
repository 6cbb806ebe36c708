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
        self._server = PolicyServer(Policy(settings, snapshot), ray.util.get_node_ip_address())

    def endpoint(self) -> Endpoint:
        return self._server.endpoint
