"""Conditions of other machines, simulated."""

import ntpath
import os
import subprocess
import sys
from pathlib import Path

import onnxruntime

from hosts import require
from unletter.models.session import Model
from unletter.runtime import ray_runtime


def test_a_containers_quota_limits_the_threads(tmp_path):
    require("bwrap")
    (tmp_path / "cpu.max").write_text("100000 100000\n")
    script = (
        "from unletter.models.session import Model;"
        "print(Model('locator')._session.get_session_options().intra_op_num_threads)"
    )
    line = ["bwrap", "--dev-bind", "/", "/", "--bind", tmp_path, "/sys/fs/cgroup"]
    assert subprocess.check_output([*line, sys.executable, "-c", script], text=True) == "1\n"


def test_cudas_libraries_are_loaded_before_a_session_that_may_use_them(monkeypatch):
    calls, providers = [], ["CUDAExecutionProvider", "CPUExecutionProvider"]
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: providers)
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: calls.append("libraries"))
    monkeypatch.setattr(onnxruntime, "InferenceSession", lambda *_: calls.append("session"))
    Model("locator")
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
