"""Killing a run's real processes, and spoiling what it works with."""

import re
import shutil
import socket
import subprocess
import sys
import urllib.request
from contextlib import suppress

import psutil
import pytest

from pictures import command, run
from unletter.cli.main import main
from unletter_trainer.job import training as jobs
from unletter_trainer.run_folder import RunFolder
from waiting import wait_for, wait_until_gone

QUICK = """
batch_size = 4
height = 48
width = 72
threads = 1
validation_pairs = 4
reuse = 1
policy_every = 1
policy_share = 1
detector = "builtin"
"""


@pytest.fixture
def training(boxed_folder, tmp_path):
    def arguments(settings=""):
        (tmp_path / "quick.toml").write_text(QUICK + settings)
        words = (
            "train",
            tmp_path / "in",
            "-o",
            tmp_path / "run",
            "--config",
            tmp_path / "quick.toml",
        )
        return [*map(str, words)]

    shutil.copytree(boxed_folder, tmp_path / "in")
    return arguments


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


class Watched:
    def __init__(self, arguments, folder):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.log = folder / "log"
        words = arguments(f"checkpoint_seconds = 3\nmetrics_port = {self.port}\n")
        with self.log.open("w") as log:
            self.process = psutil.Popen(command(*words, "--minutes", 30), stderr=log)

    def value(self, name):
        with suppress(OSError):
            text = urllib.request.urlopen(f"http://127.0.0.1:{self.port}/metrics").read().decode()
            return sum(map(float, re.findall(rf"^unletter_{name}(?:{{.*}})? (.*)", text, re.M)))
        return 0

    def rises(self, name, above=None):
        above = self.value(name) if above is None else above
        return wait_for(lambda: self.value(name) > above, explain=self.log.read_text)

    def actor(self, kind):
        for child in self.process.children(recursive=True):
            with suppress(psutil.Error):
                if " ".join(child.cmdline()).startswith(f"ray::{kind}"):
                    return child
        return None


def test_each_service_dies_in_turn_and_then_the_whole_job(training, tmp_path):
    job, folder = Watched(training, tmp_path), RunFolder(tmp_path / "run")
    try:
        job.rises("policy_version", above=20)

        job.actor("SynthActor").kill()
        job.rises('restarts_total{service="synth_worker"}', above=0)
        job.rises("worker_pairs_total", above=job.value("worker_pairs_total") + 40)

        learnt, logged = job.value("policy_version"), len(list(folder.records()))
        job.actor("PolicyActor").kill()
        job.rises('restarts_total{service="policy"}', above=0)
        job.rises("step")
        job.rises("policy_version", above=job.value("policy_version") + 5)
        later = [r.get("policy_version", learnt) for r in list(folder.records())[logged:]]
        assert min(later) >= learnt, "it came back with its state"

        saved = folder.position().step
        job.actor("TrainerActor").kill()
        job.rises('restarts_total{service="trainer"}', above=0)
        wait_for(lambda: folder.position().step > saved)
    finally:
        children = job.process.children(recursive=True)
        agents = [child for child in children if "Agent" in " ".join(child.cmdline())]
        job.process.kill()
    for agent in agents:
        with suppress(psutil.Error):
            agent.kill()  # Ray's own helpers take over a minute to give up on it
    wait_until_gone(children)
    assert job.log.read_text().count("was lost") == 3

    saved = folder.position().step
    assert main([*training(), "--steps", str(saved + 2), "--workers", "0"]) == 0
    steps = [record["step"] for record in folder.records()]
    assert steps == sorted(set(steps))
    assert steps[-1] == saved + 2
    assert not list(folder.path.glob(".scratch*"))


KILLED_WHILE_SAVING = """
import os, signal, sys
from unletter.cli.main import main
from unletter_trainer import run_folder

def write(path, content, real=run_folder.write_atomically):
    if path.name == run_folder.POLICY:
        os.kill(os.getpid(), signal.SIGKILL)
    real(path, content)

run_folder.write_atomically = write
main(sys.argv[1:])
"""


@pytest.fixture
def trained(training, tmp_path):
    """A run of two steps, and the arguments that train it further."""
    assert main([*training(), "--steps", "2", "--workers", "0"]) == 0
    return RunFolder(tmp_path / "run"), ["--steps", "40", "--workers", "0"]


def test_a_kill_in_the_middle_of_a_checkpoint(training, trained, capsys):
    folder, further = trained
    killed = subprocess.run([sys.executable, "-c", KILLED_WHILE_SAVING, *training(), *further])
    assert killed.returncode == -9
    assert list(folder.checkpoints.glob(".*.partial/learner.safetensors"))
    assert main([*training(), "--steps", "3", "--workers", "0"]) == 0
    assert "at step 2" in capsys.readouterr().err
    assert folder.position().step == 3
    assert not list(folder.checkpoints.glob(".*.partial"))


def test_a_loss_that_is_not_finite(training, trained):
    folder, _ = trained
    model, best = contents(folder.model), contents(folder.best)
    result = run(*training("learning_rate = 1e30\ncheckpoint_seconds = 0.001\n"), "--steps", 40)
    assert result.returncode == 1
    assert "no longer finite" in result.stderr.splitlines()[-1]
    assert "Traceback" not in result.stderr
    assert (contents(folder.model), contents(folder.best)) == (model, best)
    assert main([*training(), "--steps", "6", "--workers", "0"]) == 0, "what was saved is sound"


FILLS = """
mv "$0" "$0.kept" && mkdir "$0"
mount -t tmpfs -o size=$(($(du -sk "$0.kept" | cut -f1) + 4000))k none "$0"
cp -a "$0.kept/." "$0"
"$@"
status=$?
cp -a "$0" "$0.after"
exit $status
"""


def test_a_full_disk(training, trained, tmp_path):
    folder, further = trained
    own_mounts = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*own_mounts, "true"]).returncode:
        pytest.skip("needs mount namespaces")
    model = contents(folder.model)
    words = [*own_mounts, "sh", "-c", FILLS, folder.path, *command(*training(), *further)]
    result = subprocess.run(words, capture_output=True, text=True)
    assert (result.returncode, "the disk is full" in result.stderr) == (1, True), result.stderr
    after = RunFolder(tmp_path / "run.after")
    assert (contents(after.model), after.position().step) == (model, 2)


def test_an_image_that_vanishes(training, tmp_path, monkeypatch, capsys):
    def started(*arguments, real=jobs.started):
        for number in (0, 1):
            (tmp_path / f"in/{number}.png").unlink()
        return real(*arguments)

    monkeypatch.setattr(jobs, "started", started)
    assert main([*training(), "--steps", "3", "--workers", "0"]) == 0
    said = capsys.readouterr().err
    assert [said.count(f"{number}.png: No such file") for number in range(4)] == [1, 1, 0, 0]
    assert (tmp_path / "run/model/model.onnx").exists()
