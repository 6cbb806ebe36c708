"""Conditions of other machines, simulated."""

import ntpath
import os
import subprocess
import sys
import tomllib
from argparse import Namespace
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

from compose import ROOT
from hosts import require
from unletter.cli import ray as ray_command
from unletter.models.presets import shipped
from unletter.models.session import Model
from unletter.runtime import floats, ray_runtime
from unletter.training.rpc import policy_pb2_grpc


def test_a_containers_quota_limits_the_threads(tmp_path):
    require("bwrap")
    (tmp_path / "cpu.max").write_text("100000 100000\n")
    script = (
        "from unletter.models.session import Model;"
        "print(Model('locator')._session.inner.get_session_options().intra_op_num_threads)"
    )
    line = ["bwrap", "--dev-bind", "/", "/", "--bind", tmp_path, "/sys/fs/cgroup"]
    assert subprocess.check_output([*line, sys.executable, "-c", script], text=True) == "1\n"


def test_cudas_libraries_are_loaded_before_a_session_that_may_use_them(monkeypatch):
    calls, providers = [], ["CUDAExecutionProvider", "CPUExecutionProvider"]
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: providers)
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: calls.append("libraries"))
    monkeypatch.setattr(onnxruntime, "InferenceSession", lambda *_: calls.append("session"))
    Model("locator", shipped("locator"))
    assert calls == ["libraries", "session"]


def test_on_windows_ray_finds_the_file_that_stops_its_queries(monkeypatch, tmp_path):
    def refused(*_):
        raise OSError("A required privilege is not held by the client")

    (tmp_path / "fonts").mkdir()
    monkeypatch.setattr(Path, "symlink_to", refused)
    monkeypatch.setattr(os, "environ", {"HOME": str(tmp_path), "RAY_AUTH_TOKEN": "x"})
    os.environ.update(ray_runtime.command_environment(["start"]))
    assert Path(ntpath.expanduser(f"~/{ray_runtime.BOOTSTRAP}")).is_file()


def test_on_a_mac_the_object_store_keeps_to_rays_limit(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    assert ray_runtime._store_size(5 * 2**30) == 2 * 2**30


def test_on_windows_the_ray_command_waits_and_gives_rays_status(monkeypatch):
    monkeypatch.setattr(ray_command, "sys", Namespace(platform="win32", executable=sys.executable))
    monkeypatch.delattr(os, "execve")
    assert ray_command.run(Namespace(words=["no-such-command"])) == 2


def test_scripts_are_served_as_scripts_whatever_windows_registry_says():
    script = (
        "import mimetypes; mimetypes.init(); mimetypes.add_type('text/plain', '.js');"
        "import unletter.web.app; print(mimetypes.guess_type('page.js')[0])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "text/javascript\n"


def test_a_checkout_on_windows_keeps_the_shell_scripts_line_ends(tmp_path):
    for name in (".gitattributes", "deploy/service.sh"):
        (tmp_path / Path(name).name).write_bytes((ROOT / name).read_bytes())
    git = ["git", "-C", tmp_path, "-c", "core.autocrlf=true"]
    for words in (["init", "-q"], ["add", "."], ["checkout-index", "-a", "--prefix=out/"]):
        subprocess.run([*git, *words], check=True, capture_output=True)
    assert b"\r" not in (tmp_path / "out/service.sh").read_bytes()


def test_a_run_is_named_after_the_last_part_of_a_windows_path(tmp_path):
    require("bwrap")
    for name, body in {
        "stat": "echo 0",
        "hostname": "echo 127.0.0.1",
        "unletter": 'echo "$@"',
    }.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    inside = [
        "--tmpfs",
        "/tmp",
        "--bind",
        tmp_path,
        "/tmp/bin",
        "--bind",
        ROOT / "deploy",
        "/tmp/deploy",
    ]
    environment = {
        "PATH": f"/tmp/bin:{os.environ['PATH']}",
        "UNLETTER_IMAGES": r"C:\Users\Ann\posters",
        "UNLETTER_PRESET": "default",
    }
    line = [
        "bwrap",
        "--dev-bind",
        "/",
        "/",
        *inside,
        "--chdir",
        "/",
        "/tmp/deploy/service.sh",
        "trainer",
    ]
    assert " -o /runs/posters-default " in subprocess.check_output(line, env=environment, text=True)


def test_the_least_versions_are_those_that_the_code_and_the_cluster_need():
    wanted = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"][
        "optional-dependencies"
    ]
    least = dict(name.split(">=") for name in wanted["train"])
    assert least["grpcio"] == policy_pb2_grpc.GRPC_GENERATED_VERSION
    assert f"ray=={least['ray[data,default]']}." in (ROOT / "deploy/ray/cluster.yaml").read_text()


@pytest.mark.skipif(not floats.CAN_FLUSH, reason="subnormals are only flushed on x86-64 Linux")
def test_subnormals_are_flushed_for_the_networks_and_not_for_their_caller():
    tiny = np.float32(1e-30)
    with floats.subnormals_flushed():
        assert (tiny * np.float32(1e-10)).view(np.uint32) == 0
    script = (
        "import numpy as np; from unletter.models.session import Model;"
        "Model('locator').run(np.zeros((32, 32, 3), np.uint8));"
        "assert (np.float32(1e-30) * np.float32(1e-10)).view(np.uint32)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
