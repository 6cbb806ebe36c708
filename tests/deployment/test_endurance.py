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
from unletter_synth.material.posters import sample_poster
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
        compose = Compose(network, 'init = "random"\n', UNLETTER_MINUTES=str(MINUTES))
        compose.up()
        run, victims, used = RunFolder(compose.runs / "samples-default"), cycle(VICTIMS), []

        def carry_on(seconds):
            time.sleep(seconds)
            for name, host in network.hosts.items():
                if host.processes[-1].poll() is not None:
                    compose.start(name)  # as Docker's restart rules would

        started = time.monotonic()
        while (elapsed := time.monotonic() - started) < MINUTES * 60:
            carry_on(2)
            if elapsed > KILL_EVERY_S * (len(used) + 0.9):
                used.append(memory(network))
                host, actor = next(victims)
                if actor:  # it may still be starting after the last kill
                    compose.wait_for(lambda h=host, a=actor: carry_on(1) or a in compose.actors(h))
                step = compose.value("unletter_step")
                print(f"{used[-1]:.2f} GB, step {step:.0f}: {host} {actor}", flush=True)
                (compose.actors(host)[actor] if actor else network.hosts[host]).kill()
        saved = run.position().step
        compose.wait_for(lambda: carry_on(2) or run.position().step > saved)
        assert compose.stop_trainer() == 130, network.logs()

    eraser = Eraser(run.model, "builtin")
    posters = (map(np.array, sample_poster(number)) for number in range(100, 108))
    score = np.mean([psnr(eraser.erase(poster), clean) for poster, clean in posters])
    print(f"{len(used)} kills, {score:.1f} dB;", run.verdict.read_text())
    steps = [record["step"] for record in run.records()]
    assert steps == sorted(set(steps))
    assert len(used) >= len(VICTIMS)
    assert score > 33
    assert json.loads(run.verdict.read_text())["trained"]["detected"] <= 1
    assert median(used[len(used) // 2 :]) < 1.15 * median(used[: len(used) // 2])
