"""The policy service's client. Training goes on without the policy while it cannot be reached."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import grpc
import numpy as np

from unletter.training.batches import Call, Draw, Reward
from unletter.training.rpc import messages
from unletter.training.rpc import policy_pb2 as wire
from unletter.training.rpc.policy_pb2_grpc import StylePolicyStub

DEADLINE_S = 5.0
DEADLINES_OF_REST = 4  # after a silent call; or a hung policy would cost every batch a deadline
OPTIONS = [
    ("grpc.enable_http_proxy", 0),
    ("grpc.max_receive_message_length", messages.MAX_MESSAGE_BYTES),
]


class Endpoint(NamedTuple):
    address: str
    token: str


class PolicyClient:
    """A call that fails, or is refused, gives nothing. `take_calls` tells how each one went."""

    def __init__(self, endpoint: Endpoint | None = None, deadline_s: float = DEADLINE_S):
        self._endpoint: Endpoint | None = None
        self._deadline_s, self._resting_until, self._calls = deadline_s, 0.0, list[Call]()
        self.connect(endpoint)

    def connect(self, endpoint: Endpoint | None) -> None:
        if endpoint and endpoint != self._endpoint:
            self._stub = StylePolicyStub(grpc.insecure_channel(endpoint.address, OPTIONS))
            self._resting_until = 0.0
        self._endpoint = endpoint

    def take_calls(self) -> list[Call]:
        calls, self._calls = self._calls, []
        return calls

    def _call(self, method: str, request: Any) -> Any:
        if not self._endpoint or (started := time.monotonic()) < self._resting_until:
            return None
        reply, code = None, grpc.StatusCode.OK
        metadata = [messages.authorisation(self._endpoint.token)]
        try:
            reply = getattr(self._stub, method)(
                request, timeout=self._deadline_s, metadata=metadata
            )
        except grpc.RpcError as error:
            if (code := error.code()) == grpc.StatusCode.DEADLINE_EXCEEDED:
                self._resting_until = time.monotonic() + DEADLINES_OF_REST * self._deadline_s
        self._calls.append(Call(method, code.name, time.monotonic() - started))
        return reply

    def sample(self, states: np.ndarray, can_replicate: Sequence[bool], seed: int) -> list[Draw]:
        images = [
            wire.Image(state=state, can_replicate=can)
            for state, can in zip(states.tolist(), can_replicate, strict=True)
        ]
        reply = self._call("Sample", wire.SampleRequest(images=images, seed=seed))
        return [messages.read_draw(draw) for draw in reply.draws] if reply else []

    def report(self, rewards: Sequence[Reward]) -> dict[str, float]:
        reply = self._call(
            "Report", wire.ReportRequest(rewards=map(messages.reward_message, rewards))
        )
        return dict(reply.metrics) if reply else {}

    def snapshot(self) -> bytes | None:
        reply = self._call("Snapshot", wire.SnapshotRequest())
        return reply.safetensors if reply else None
