"""The compose file's services, run as separate hosts and watched by a real Prometheus."""

import json
import math
from types import SimpleNamespace

import pytest

from compose import ROOT, Compose
from hosts import Network
from pictures import lettered
from unletter import Eraser
from unletter.training.style import Style
from unletter_trainer.run_folder import RunFolder
from waiting import wait_for

QUICK = """
batch_size = 6
height = 48
width = 72
threads = 1
validation_pairs = 4
checkpoint_seconds = 4
policy_every = 2
"""


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with Network(tmp_path_factory.mktemp("compose")) as network:
        compose = Compose(network, QUICK, UNLETTER_MINUTES="60")
        compose.up()
        compose.wait_for(
            lambda: compose.query("unletter_validation_psnr and unletter_policy_entropy")
        )
        yield SimpleNamespace(compose=compose, hosts=network.hosts)


def keeps_training(compose):
    step = compose.value("unletter_step")
    return compose.wait_for(lambda: compose.value("unletter_step") > step + 3)


def test_each_actor_is_in_its_own_service(stack):
    found = {name: set(stack.compose.actors(name)) for name in stack.hosts}
    assert found == {
        "head": set(),
        "prometheus": set(),
        "synth_worker": {"SynthActor"},
        "policy": {"PolicyActor"},
        "trainer": {"TrainerActor"},
    }


@pytest.mark.parametrize("dashboard", sorted((ROOT / "deploy/grafana/dashboards").glob("*.json")))
def test_every_dashboard_query_has_data(dashboard, stack):
    panels = json.loads(dashboard.read_text())["panels"]
    queries = {
        target["expr"].replace("$__rate_interval", "5m").replace("$element", element)
        for panel in panels
        for target in panel["targets"]
        for element in Style._fields
    }
    assert queries

    def unanswered():
        found = {query: stack.compose.query(query) for query in queries}
        return [
            q for q, r in found.items() if not any(math.isfinite(float(s["value"][1])) for s in r)
        ]

    wait_for(lambda: not unanswered(), explain=unanswered)


def test_ray_refuses_a_wrong_token(stack):
    ask = ["unletter", "ray", "status", "--address", "head:6379"]
    token = (stack.compose.network.folder / "volumes/ray-secret/token").read_text()
    right, wrong = (
        stack.hosts["prometheus"].run(ask, environment={"RAY_AUTH_TOKEN": given})
        for given in (token, "0" * 64)
    )
    assert len(token) == 64
    assert (right.returncode, "synth_worker" in right.stdout) == (0, True), right.stderr
    assert wrong.returncode
    assert "uthentication" in wrong.stderr


@pytest.mark.slow
def test_workers_join_and_one_is_cut_off(stack):
    compose = stack.compose
    compose.start("synth_worker", "second")
    compose.wait_for(lambda: len(compose.query("unletter_worker_pairs_total")) == 2)
    stack.hosts["synth_worker"].set_link("down")
    second = f'unletter_worker_pairs_total{{worker=~"{stack.hosts["second"].address} .*"}}'
    pairs = compose.value(second)
    compose.wait_for(lambda: compose.value(second) > pairs + 30)
    compose.wait_for(lambda: compose.value("unletter_workers") == 1)
    assert keeps_training(compose)


def test_nothing_calls_out(stack):
    assert {name: host.packets_sent_out() for name, host in stack.hosts.items()} == dict.fromkeys(
        stack.hosts, 0
    )


def test_stopping_leaves_a_model_and_a_report(stack):
    assert stack.compose.stop_trainer() == 130, stack.compose.network.logs()
    run, image = RunFolder(stack.compose.runs / "samples-default"), lettered().image
    assert (Eraser(run.model, "builtin").erase(image) != image).any()
    assert "Real text" in run.report.read_text()
