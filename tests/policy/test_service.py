import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import grpc
import numpy as np
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from unletter.training.batches import Reward
from unletter.training.rpc import policy_pb2
from unletter.training.rpc.client import Endpoint, PolicyClient
from unletter.training.rpc.messages import MAX_MESSAGE_BYTES, authorisation
from unletter.training.settings import load_settings
from unletter.training.style import Style
from unletter_policy.policy import Policy
from unletter_policy.server import SERVICE, PolicyServer

STATES = np.float32([[1] * 16, [-1] * 16] * 24)
CAN = [False] * len(STATES)


@pytest.fixture
def server():
    running = PolicyServer(
        Policy(load_settings(policy_every=1, policy_learning_rate=5e-3, entropy_bonus=0.1))
    )
    yield running
    running.stop()


def taught(server, reward, rounds):
    client = PolicyClient(server.endpoint)
    for seed in range(rounds):
        metrics = client.report(
            [Reward(d, 0.0, float(reward(d))) for d in client.sample(STATES, CAN, seed)]
        )
    assert metrics["policy_version"] == rounds
    return [draw.style for draw in client.sample(STATES, CAN, 999)]


def test_it_learns_to_prefer_a_rewarded_style(server):
    styles = taught(server, lambda draw: draw.style.decoration and draw.style.border, 25)
    assert np.mean([style.decoration and style.border for style in styles]) > 0.85


def test_it_learns_different_styles_for_different_images(server):
    styles = taught(server, lambda draw: draw.style.curve == (draw.state[0] > 0), 40)
    assert np.mean([style.curve for style in styles[0::2]]) > 0.8
    assert np.mean([style.curve for style in styles[1::2]]) < 0.2


def test_the_health_service_answers(server):
    stub = health_pb2_grpc.HealthStub(grpc.insecure_channel(server.endpoint.address))
    for service in ("", SERVICE):
        reply = stub.Check(health_pb2.HealthCheckRequest(service=service), timeout=5)
        assert reply.status == health_pb2.HealthCheckResponse.SERVING


def test_bad_calls_are_refused_and_change_nothing(server):
    client = PolicyClient(server.endpoint)
    (draw,), before = client.sample(STATES[:1], [True], 0), client.snapshot()
    good = Reward(draw, 1.0, 1.0)
    for bad in (
        Reward(draw, float("nan"), None),
        Reward(draw, 0.0, float("inf")),
        Reward(replace(draw, style=Style(font=12)), 0.0, None),
        Reward(replace(draw, style=(1, 2)), 0.0, None),
        Reward(replace(draw, state=np.zeros(3)), 0.0, None),
    ):
        assert client.report([good, good, bad]) == {}
        assert client.take_calls()[-1].code == "INVALID_ARGUMENT"
    stranger = PolicyClient(server.endpoint._replace(token="wrong"))
    assert (stranger.report([good, good]), stranger.snapshot()) == ({}, None)
    assert {call.code for call in stranger.take_calls()} == {"UNAUTHENTICATED"}
    assert client.snapshot() == before


def test_malformed_and_oversized_messages_harm_nothing(server):
    client, rng = PolicyClient(server.endpoint), np.random.default_rng(0)
    before, channel = client.snapshot(), grpc.insecure_channel(server.endpoint.address)
    token = [authorisation(server.endpoint.token)]
    too_many = policy_pb2.SampleRequest(images=[policy_pb2.Image(state=[0] * 16)] * 5000)
    sent = [(m, b"\x0a\xff" + rng.bytes(40)) for m in ("Sample", "Report") for _ in range(20)]
    sent += [("Report", bytes(MAX_MESSAGE_BYTES + 1)), ("Sample", too_many.SerializeToString())]
    codes = []
    for method, content in sent:
        with pytest.raises(grpc.RpcError) as refusal:
            channel.unary_unary(f"/{SERVICE}/{method}")(content, timeout=20, metadata=token)
        codes.append(refusal.value.code().name)
    assert codes[-2:] == ["RESOURCE_EXHAUSTED", "INVALID_ARGUMENT"]
    assert client.snapshot() == before
    assert len(client.sample(STATES, CAN, 0)) == len(STATES)


def test_a_silent_policy_costs_one_deadline_and_gives_no_styles():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        client = PolicyClient(Endpoint(f"127.0.0.1:{silent.getsockname()[1]}", ""), deadline_s=0.5)
        assert client.sample(STATES, CAN, 0) == []
        assert client.report([]) == {}
        assert [call.code for call in client.take_calls()] == ["DEADLINE_EXCEEDED"]


def test_the_stubs_match_the_contract(tmp_path):
    from google.protobuf.descriptor_pb2 import FileDescriptorSet

    proto = Path(__file__).parents[2] / "proto"
    protoc = [sys.executable, "-m", "grpc_tools.protoc", f"-Iunletter/training/rpc={proto}"]
    subprocess.run(
        [*protoc, f"-o{tmp_path / 'set'}", "unletter/training/rpc/policy.proto"], check=True
    )
    (fresh,) = FileDescriptorSet.FromString((tmp_path / "set").read_bytes()).file
    for message in fresh.message_type:
        for part in (message, *message.nested_type):
            for field in part.field:
                field.ClearField("json_name")
    assert fresh.SerializeToString() == policy_pb2.DESCRIPTOR.serialized_pb
