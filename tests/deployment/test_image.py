"""The Dockerfile, built by buildah on debootstrap and this Python, and its services."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from compose import ROOT, Compose
from hosts import Network, require

OWNER = 4321
AUTHORITIES = Path("/usr/local/share/ca-certificates")


@pytest.fixture
def image_root(tmp_path):
    """`PIP_ARGS` is passed on to the build, and the folder `PIP_FIND_LINKS` is lent to it."""
    require("buildah", "debootstrap")

    def buildah(*words):
        store = (
            "--root",
            tmp_path / "store",
            "--runroot",
            tmp_path / "state",
            "--storage-driver=vfs",
        )
        environment = os.environ | {"BUILDAH_ISOLATION": "chroot"}
        done = subprocess.run(
            ["buildah", *store, *words], env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, (done.stdout + done.stderr)[-3000:]
        return done.stdout.strip()

    root = Path(buildah("mount", base := buildah("from", "scratch")))
    subprocess.run(["debootstrap", "--variant=minbase", "bookworm", root], check=True)
    shutil.copytree(sys.base_prefix, root / "usr/local", symlinks=True, dirs_exist_ok=True)
    if AUTHORITIES.is_dir():  # the build is to trust what this machine trusts
        shutil.copytree(AUTHORITIES, root / AUTHORITIES.relative_to("/"))
    buildah("commit", "--rm", base, "base")
    options, pip = ["--build-arg=BASE=localhost/base"], os.environ.get("PIP_ARGS", "")
    if wheels := os.environ.get("PIP_FIND_LINKS"):
        options.append(f"--volume={wheels}:/wheels:ro")
        pip += " --find-links=/wheels"
    options.append(f"--build-arg=PIP_ARGS={pip}")
    if os.environ.get("UNLETTER_OCR_MODELS"):  # set where the real ones cannot be downloaded
        options.append("--build-arg=DETECTOR=builtin")
    buildah("build", *options, "-f", ROOT / "deploy/Dockerfile", "-t", "unletter", ROOT)
    container = buildah("from", "localhost/unletter")
    assert buildah("run", container, "--", "id", "-u") == "1000"
    yield Path(buildah("mount", container))
    shutil.rmtree(tmp_path / "store")


@pytest.mark.slow
def test_the_image_trains_as_the_owner_of_the_results(image_root, boxed_folder, tmp_path):
    images = shutil.copytree(boxed_folder, tmp_path / "my posters")
    images.chmod(0o755)
    with Network(tmp_path / "hosts") as network:
        variables = {"UNLETTER_IMAGES": str(images), "UNLETTER_MINUTES": "0.2"}
        compose = Compose(network, "validation_pairs = 8\n", image_root, **variables)
        os.chown(compose.runs, OWNER, OWNER)
        trainer = compose.up()
        (worker,) = compose.wait_for(lambda: compose.actors("synth_worker").values())
        assert worker.uids() == (OWNER, OWNER, OWNER)
        assert trainer.wait(600) == 0, network.logs()
        assert {host.packets_sent_out() for host in network.hosts.values()} == {0}
    assert (compose.runs / "my posters-default/model/model.onnx").exists()
    assert {path.stat().st_uid for path in compose.runs.rglob("*")} == {OWNER}
