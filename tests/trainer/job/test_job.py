"""Whole runs through real Ray, each in a process of its own."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import urllib.request

import psutil
import pytest
import torch
from safetensors.torch import load

from pictures import command, lettered, run
from tracing import LOOPBACK, network_calls
from unletter import Eraser
from unletter.cli.main import main
from unletter_trainer.job import training as job
from unletter_trainer.run_folder import LEARNER, POLICY, Position, RunFolder
from waiting import HANG_S, wait_until_gone

QUICK = """
init = "random"
batch_size = 4
height = 56
width = 80
reuse = 1
max_reuse = 1
validation_pairs = 4
detector = "builtin"
policy_every = 2
threads = 1
"""


@pytest.fixture
def training(boxed_folder, tmp_path):
    (tmp_path / "quick.toml").write_text(QUICK)
    return "train", boxed_folder, "-o", tmp_path / "run", "--config", tmp_path / "quick.toml"


def test_a_run_lowers_the_loss_and_resumes(training, tmp_path):
    folder = RunFolder(tmp_path / "run")
    first = run(*training, "--steps", 70, "--workers", 2)
    assert first.returncode == 0, first.stderr
    assert "core_worker" not in first.stderr
    assert re.search(r"step 70 +loss [\d.]+ +realism reward .* left", first.stderr)
    before, position = list(folder.records()), folder.position()
    assert before[-1]["step"] == 70
    assert before[-1]["loss"] < 0.75 * before[0]["loss"]
    assert 70 <= position.batches <= 70 + 2 * 3, "prefetch is bounded"

    second = run(*training, "--steps", 76)
    assert "resuming" in second.stderr
    assert list(folder.records())[:-1] == before
    assert list(folder.records())[-1]["step"] == 76
    assert folder.position().batches >= position.batches + 6, "no batch is replayed"
    assert load(folder.checkpoint_file(LEARNER))["optimisers.adam.0.step"] == 76
    assert load(folder.checkpoint_file(POLICY))["counts"][0] > max(
        r.get("policy_version", 0) for r in before
    )

    files = {path.suffix for path in folder.path.rglob("[!.]*") if path.is_file()}
    assert files == {".json", ".jsonl", ".safetensors", ".onnx", ".msgpack", ".html", ".png"}
    assert "<polyline" in folder.report.read_text()
    image = lettered().image
    assert (Eraser(folder.model, "builtin").erase(image) != image).any()


def test_ctrl_c_saves_and_leaves_no_process(training, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (tmp_path / "quick.toml").write_text(f"{QUICK}metrics_port = {port}\n")
    folder = RunFolder(tmp_path / "run")
    with subprocess.Popen(
        command(*training, "--minutes", 5),
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        assert any(line.startswith("step ") for line in process.stderr)
        children = psutil.Process(process.pid).children(recursive=True)
        second = run(*training)
        metrics = urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics").read().decode()
        os.killpg(process.pid, signal.SIGINT)
        rest = process.stderr.read()
    assert (second.returncode, "another run" in second.stderr) == (2, True)
    assert re.search(r"^unletter_loss \d", metrics, re.MULTILINE)
    assert process.returncode == 130
    assert f"saved at step {folder.position().step}" in rest
    assert "Traceback" not in rest
    assert list(folder.records())[-1]["step"] == folder.position().step
    assert len(children) > 4
    wait_until_gone(children)


def test_ray_listens_on_and_connects_to_loopback_only(training, tmp_path):
    calls = network_calls(command(*training, "--steps", 3), tmp_path)
    assert {call for call, _ in calls} == {"bind", "connect"}
    assert {call for call in calls if call[1] not in LOOPBACK} == set()


CLAIMS = """
import json, sys
from pathlib import Path
from unletter.runtime.ray_runtime import running_ray
from unletter.training.settings import load_settings
from unletter_synth.material.source_list import Material
from unletter_trainer.run_folder import RunFolder

with running_ray(num_gpus=1, num_cpus=2):
    import ray
    from unletter_trainer.job.crew import Crew
    crew = Crew(Material([]), load_settings(workers=2), RunFolder(Path(sys.argv[1])))
    crew.advance(0)
    actors = [member.actor for member in crew.members.values()]
    claims = [actor.__ray_call__.remote(lambda _: len(ray.get_gpu_ids())) for actor in actors]
    print(json.dumps(ray.get(claims)))
"""


def test_only_the_trainer_claims_the_gpu(tmp_path):
    result = subprocess.run(
        [sys.executable, "-c", CLAIMS, tmp_path], capture_output=True, text=True, timeout=HANG_S
    )
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout.splitlines()[-1]) == [1, 0, 0, 0]


JOINS = """
import subprocess, sys
from unletter.runtime.ray_runtime import running_ray

with running_ray():
    import ray
    address = ray.get_runtime_context().gcs_address
    sys.exit(subprocess.run([*sys.argv[1:], "--address", address]).returncode)
"""


def test_it_trains_on_a_cluster_that_is_already_running(training, tmp_path):
    result = subprocess.run(
        [sys.executable, "-c", JOINS, *command(*training, "--steps", 3)],
        capture_output=True,
        timeout=HANG_S,
    )
    assert result.returncode == 0, result.stderr
    assert RunFolder(tmp_path / "run").position().step == 3


def test_an_address_where_nothing_listens_is_refused(training):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        result = run(*training, "--address", f"127.0.0.1:{unused.getsockname()[1]}")
    assert (result.returncode, "cannot reach Ray" in result.stderr) == (2, True)


WRONG = {
    "missing": (["{tmp}/nowhere"], "does not exist"),
    "empty": (["{tmp}/empty"], "holds no images"),
    "unreadable": (["{tmp}/broken"], "a.png"),
    "steps": (["{images}", "--steps", "0"], "steps"),
    "nan": (["{images}", "--minutes", "nan"], "minutes"),
    "both": (["{images}", "--steps", "5", "--minutes", "1"], "not both"),
    "preset": (["{images}", "--preset", "huge"], "huge"),
    "unknown": (["{images}", "--config", "{tmp}/unknown.toml"], "bach_size: no such setting"),
    "no config": (["{images}", "--config", "{tmp}/none.toml"], "none.toml"),
    "init": (["{images}", "--init", "{tmp}/empty"], "not a model folder"),
    "fonts": (["{images}", "--fonts", "{tmp}/empty"], "no usable font"),
    "cuda": (["{images}", "--device", "cuda"], "--device cuda was asked for"),
}


@pytest.mark.parametrize(("arguments", "message"), WRONG.values(), ids=WRONG)
def test_wrong_use_gets_one_line_before_ray_starts(
    arguments, message, boxed_folder, tmp_path, capsys, monkeypatch
):
    monkeypatch.setattr(job, "running_ray", None)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    for name in ("empty", "broken"):
        (tmp_path / name).mkdir()
    (tmp_path / "broken/a.png").write_bytes((boxed_folder / "0.png").read_bytes()[:200])
    (tmp_path / "unknown.toml").write_text("bach_size = 4")
    given = [argument.format(tmp=tmp_path, images=boxed_folder) for argument in arguments]
    assert main(["train", *given, "-o", str(tmp_path / "run")]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not (tmp_path / "run").exists()


def test_unreadable_images_are_named_once_and_skipped(boxed_folder, tmp_path, capsys):
    images = shutil.copytree(boxed_folder, tmp_path / "in")
    (images / "text.jpg").write_text("not a picture")
    (images / "truncated.png").write_bytes((images / "0.png").read_bytes()[:300])
    (tmp_path / "quick.toml").write_text(QUICK)
    options = "--steps", 4, "--workers", 0, "--config", tmp_path / "quick.toml"
    assert main([*map(str, ("train", images, "-o", images / "run", *options))]) == 0
    said = capsys.readouterr().err
    assert (said.count("text.jpg"), said.count("truncated.png")) == (1, 1)


def test_a_run_never_replaces_another_model_or_changes_its_network(boxed_folder, tmp_path, capsys):
    (tmp_path / "own/model").mkdir(parents=True)
    assert main(["train", str(boxed_folder), "-o", str(tmp_path / "own")]) == 2
    position = Position(preset="paper", step=1, settings={"preset": "paper"})
    RunFolder(tmp_path / "run").write_checkpoint(position, b"", None)
    assert main(["train", str(boxed_folder), "-o", str(tmp_path / "run")]) == 2
    assert "preset paper" in capsys.readouterr().err


def test_a_folder_gives_its_last_whole_checkpoint(tmp_path):
    folder = RunFolder(tmp_path)
    for step in (10, 20, 30):
        folder.log({"step": step})
        folder.write_checkpoint(
            Position(preset="default", step=step), b"%d" % step, b"policy" if step == 10 else None
        )
    folder.log({"step": 40})
    with folder.metrics.open("a") as file:
        file.write('{"step": 5')
    (folder.checkpoints / ".0a1b.partial").mkdir()
    folder.forget_metrics_after(folder.position().step)
    assert [record["step"] for record in folder.records()] == [10, 20, 30]
    assert (folder.checkpoint_file(LEARNER), folder.checkpoint_file(POLICY)) == (b"30", b"policy")
    assert len(list(folder.checkpoints.glob("step-*"))) == 2
