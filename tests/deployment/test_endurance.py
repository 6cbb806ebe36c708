"""Half an hour of the compose file's services, with a process killed every two minutes."""

import json
import os
import time
from contextlib import suppress
from itertools import cycle
from statistics import median

import numpy as np
import psutil
import pytest

from compose import Compose
from hosts import Network
from pictures import psnr
from unletter import Eraser
from unletter_synth.samples import sample_poster
from unletter_trainer.run_folder import RunFolder

MINUTES = float(os.environ.get("ENDURANCE_MINUTES", "30"))
KILL_EVERY_S = 120
VICTIMS = (
    ("synth_worker", "SynthActor"),
    ("policy", "PolicyActor"),
    ("trainer", "TrainerActor"),
    ("synth_worker", None),  # the whole container
    ("policy", None),
    ("trainer", None),
    ("head", None),
)


def memory(network):
    total = 0
    for process in (p for host in network.hosts.values() for p in host.running()):
        with suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total / 1e9


@pytest.mark.slow
def test_a_run_outlives_every_kind_of_death(tmp_path):
    with Network(tmp_path) as network:
        compose = Compose(network, 'init = "random"\n', UNLETTER_MINUTES=str(MINUTES / 2))
        compose.up()
        run, victims, used = RunFolder(compose.runs / "samples-default"), cycle(VICTIMS), []

        def restart_as_docker_would():
            for name, host in network.hosts.items():
                status = host.processes[-1].poll()
                if status is not None and (status or name != "trainer"):
                    compose.start(name)
            return network.hosts["trainer"].processes[-1].poll() == 0

        started = time.monotonic()
        while not restart_as_docker_would():
            assert time.monotonic() - started < MINUTES * 60 * 3, network.logs()
            time.sleep(2)
            if time.monotonic() - started > KILL_EVERY_S * (len(used) + 1):
                used.append(memory(network))
                host, actor = next(victims)
                victim = compose.actors(host).get(actor) if actor else network.hosts[host]
                print(
                    f"{used[-1]:.2f} GB, step {compose.value('unletter_step'):.0f}: {host} {actor}"
                )
                if victim:
                    victim.kill()
        minutes = (time.monotonic() - started) / 60

    eraser = Eraser(run.model, "builtin")
    posters = (map(np.array, sample_poster(number)) for number in range(100, 108))
    score = np.mean([psnr(eraser.erase(poster), clean) for poster, clean in posters])
    print(f"{minutes:.0f} minutes, {len(used)} kills, {score:.1f} dB;", run.verdict.read_text())
    steps = [record["step"] for record in run.records()]
    assert steps == sorted(set(steps))
    assert len(used) >= len(VICTIMS)
    assert score > 33
    assert json.loads(run.verdict.read_text())["trained"]["detected"] <= 1
    assert median(used[len(used) // 2 :]) < 1.15 * median(used[: len(used) // 2])
