"""The policy as a gRPC service."""

import secrets
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc
import numpy as np
from grpc_health.v1 import health, health_pb2, health_pb2_grpc

from unletter.training.rpc import messages
from unletter.training.rpc import policy_pb2 as wire
from unletter.training.rpc.client import Endpoint
from unletter.training.rpc.policy_pb2_grpc import (
    StylePolicyServicer,
    add_StylePolicyServicer_to_server,
)
from unletter_policy.policy import Policy

SERVICE = wire.DESCRIPTOR.services_by_name["StylePolicy"].full_name


class Servicer(StylePolicyServicer):
    def __init__(self, policy: Policy, token: str):
        self._policy, self._token = policy, token

    @contextmanager
    def _guarded(self, context: grpc.ServicerContext) -> Iterator[None]:
        header, expected = messages.authorisation(self._token)
        given = dict(context.invocation_metadata()).get(header, "")
        if not secrets.compare_digest(str(given).encode(), expected.encode()):
            context.abort(grpc.StatusCode.UNAUTHENTICATED, "the run's token is missing or wrong")
        try:
            yield
        except ValueError as error:
            context.abort(grpc.StatusCode.INVALID_ARGUMENT, str(error))

    def Sample(
        self, request: wire.SampleRequest, context: grpc.ServicerContext
    ) -> wire.SampleReply:
        with self._guarded(context):
            states = np.array([image.state for image in request.images], np.float32)
            draws = self._policy.sample(
                states, [image.can_replicate for image in request.images], request.seed
            )
            return wire.SampleReply(draws=map(messages.draw_message, draws))

    def Report(
        self, request: wire.ReportRequest, context: grpc.ServicerContext
    ) -> wire.ReportReply:
        with self._guarded(context):
            return wire.ReportReply(
                metrics=self._policy.report([*map(messages.read_reward, request.rewards)])
            )

    def Snapshot(
        self, request: wire.SnapshotRequest, context: grpc.ServicerContext
    ) -> wire.SnapshotReply:
        with self._guarded(context):
            return wire.SnapshotReply(safetensors=self._policy.snapshot())


class PolicyServer:
    """Listens on a free port of `host`, and answers those who have its token."""

    def __init__(self, policy: Policy, host: str = "127.0.0.1"):
        options = [
            ("grpc.max_receive_message_length", messages.MAX_MESSAGE_BYTES),
            ("grpc.so_reuseport", 0),
        ]
        self._server = grpc.server(ThreadPoolExecutor(4), options=options)
        token, status = secrets.token_hex(32), health.HealthServicer()
        add_StylePolicyServicer_to_server(Servicer(policy, token), self._server)
        health_pb2_grpc.add_HealthServicer_to_server(status, self._server)
        status.set(SERVICE, health_pb2.HealthCheckResponse.SERVING)
        self.endpoint = Endpoint(f"{host}:{self._server.add_insecure_port(f'{host}:0')}", token)
        self._server.start()

    def stop(self) -> None:
        self._server.stop(grace=None).wait()
