"""The policy service's client. Training goes on without the policy while it cannot be reached."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import grpc
import numpy as np

from unletter.batches import Draw, Reward
from unletter.rpc import messages
from unletter.rpc import policy_pb2 as wire
from unletter.rpc.policy_pb2_grpc import StylePolicyStub

DEADLINE_S = 5.0
OUTAGES = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED)


class Endpoint(NamedTuple):
    address: str
    token: str


class PolicyClient:
    def __init__(self, endpoint: Endpoint, deadline_s: float = DEADLINE_S):
        options = [
            ("grpc.enable_http_proxy", 0),
            ("grpc.max_receive_message_length", messages.MAX_MESSAGE_BYTES),
        ]
        self._stub = StylePolicyStub(grpc.insecure_channel(endpoint.address, options))
        self._metadata, self._deadline_s = [messages.authorisation(endpoint.token)], deadline_s
        self._outages = 0

    def _call(self, method: Any, request: Any) -> Any:
        try:
            return method(request, timeout=self._deadline_s, metadata=self._metadata)
        except grpc.RpcError as error:
            if error.code() not in OUTAGES:
                raise
            self._outages += 1
            return None

    def sample(self, states: np.ndarray, can_replicate: Sequence[bool], seed: int) -> list[Draw]:
        images = [
            wire.Image(state=state, can_replicate=can)
            for state, can in zip(states.tolist(), can_replicate, strict=True)
        ]
        reply = self._call(self._stub.Sample, wire.SampleRequest(images=images, seed=seed))
        return [messages.read_draw(draw) for draw in reply.draws] if reply else []

    def report(self, rewards: Sequence[Reward]) -> dict[str, float]:
        reply = self._call(
            self._stub.Report, wire.ReportRequest(rewards=map(messages.reward_message, rewards))
        )
        return dict(reply.metrics) if reply else {"policy_outages": self._outages}

    def snapshot(self) -> bytes | None:
        reply = self._call(self._stub.Snapshot, wire.SnapshotRequest())
        return reply.safetensors if reply else None
