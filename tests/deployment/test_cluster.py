"""A cluster of separate hosts: Ray's job server, Ray Data, and the launcher over SSH."""

import json
import shutil
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest
import yaml

from compose import ROOT
from hosts import PATH, Network, require
from unletter.formats.images import read_rgb
from unletter_trainer.run_folder import RunFolder
from waiting import wait_for

QUICK = (
    'batch_size = 4\nvalidation_pairs = 4\ndetector = "builtin"\npolicy_share = 0\nworkers = 2\n'
)
TRAIN = ["/shared/images", "-o", "/shared/run", "--steps", "30", "--config", "/shared/quick.toml"]
TOKEN = {"RAY_AUTH_TOKEN": "a" * 64}


def shared_folder(place, images):
    shutil.copytree(images, place / "shared/images")
    (place / "shared/quick.toml").write_text(QUICK)
    return place / "shared"


@pytest.fixture(scope="module")
def cluster(boxed_folder, tmp_path_factory):
    """The head sees the shared folder. `blind` has a copy of it, which is not the same."""
    shared = shared_folder(place := tmp_path_factory.mktemp("cluster"), boxed_folder)
    with Network(place / "hosts") as network:
        head, blind = network.add("head"), network.add("blind")
        start = ["unletter", "ray", "start", "--block", "--object-store-memory=200000000"]
        head.start([*start, "--head", "--num-cpus=2"], {"/shared": shared}, TOKEN)
        wait_for(lambda: "runtime started" in head.log.read_text(), explain=network.logs)

        def submit(*command):
            words = ["unletter", "ray", "job", "submit", "--address", "http://127.0.0.1:8265", "--"]
            result = head.run([*words, "unletter", *command, "--address", "auto"], {}, TOKEN)
            return SimpleNamespace(status=result.returncode, said=result.stdout + result.stderr)

        def add_blind_node():
            copy = shutil.copytree(shared, place / "copy")
            blind.start([*start, "--address=head:6379", "--num-cpus=1"], {"/shared": copy}, TOKEN)
            wait_for(lambda: "runtime started" in blind.log.read_text(), explain=network.logs)

        yield SimpleNamespace(
            shared=shared, hosts=network.hosts, submit=submit, add_blind_node=add_blind_node
        )


def test_a_folder_is_erased_with_ray_data(cluster, eraser):
    images, output = cluster.shared / "many", cluster.shared / "clean"
    images.mkdir()
    for number in range(20):
        shutil.copy(cluster.shared / f"images/{number % 4}.png", images / f"{number:02}.png")
    (images / "07.png").write_bytes((images / "07.png").read_bytes()[:900])
    options = ["--detector", "builtin", "--report", "/shared/report.json"]
    result = cluster.submit("erase", "/shared/many", "-o", "/shared/clean", *options)
    assert "19 erased, 1 failed" in result.said, result.said
    records = json.loads((cluster.shared / "report.json").read_text())["images"]
    assert [record["status"] == "failed" for record in records] == [n == 7 for n in range(20)]
    for name in ("00.png", "09.png", "19.png"):
        here = eraser.erase(read_rgb(images / name))
        assert np.abs(read_rgb(output / name).astype(int) - here).max() <= 1


def test_a_submitted_job_trains_and_names_the_node_that_cannot_see_its_files(cluster):
    cluster.add_blind_node()
    result = cluster.submit("train", *TRAIN)
    assert result.status == 0, result.said
    assert f"the node {cluster.hosts['blind'].address} cannot see /shared/run" in result.said
    assert RunFolder(cluster.shared / "run").position().step == 30
    assert (cluster.shared / "run/model/model.onnx").exists()


def test_nothing_calls_out(cluster):
    assert [host.packets_sent_out() for host in cluster.hosts.values()] == [0, 0]


@pytest.mark.slow
def test_ray_up_and_ray_submit_over_ssh(boxed_folder, tmp_path):
    require("sshd", "ssh", "rsync")
    shared = shared_folder(tmp_path, boxed_folder)
    with Network(tmp_path / "hosts") as network:
        desk, head, worker = map(network.add, ("desk", "head", "worker"))
        (key := desk.home / ".ssh/id_ed25519").parent.mkdir()
        for path in (key, shared / "host_key"):
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)
        for host in (head, worker):
            shutil.copy(key.with_suffix(".pub"), host.home / "keys")
            (host.home / ".bashrc").write_text(f"PATH={PATH}\n")
            options = "-f /dev/null -oAuthorizedKeysFile=keys -oStrictModes=no -h /shared/host_key"
            host.start(
                [shutil.which("sshd", path=PATH), "-De", *options.split()], {"/shared": shared}
            )
        config = yaml.safe_load((ROOT / "deploy/ray/cluster.yaml").read_text())
        config["provider"] |= {"head_ip": head.address, "worker_ips": [worker.address]}
        config["auth"]["ssh_user"] = "root"
        (desk.home / "cluster.yaml").write_text(yaml.dump(config))

        def ray(command, *words):
            at_root = ["env", "-C", ROOT, "unletter", "ray", command, "/home/user/cluster.yaml"]
            result = desk.run([*at_root, *words])
            assert result.returncode == 0, result.stdout + result.stderr + network.logs()
            return result.stdout

        ray("up", "--yes")
        wait_for(lambda: any(p.name() == "raylet" for p in worker.running()), explain=network.logs)
        ray("submit", "deploy/ray/train.py", "--", *TRAIN)
        assert RunFolder(shared / "run").position().step == 30
        tokens = [host.home / ".ray/auth_token" for host in (desk, head, worker)]
        assert len({(path.read_text(), path.stat().st_mode & 0o777) for path in tokens}) == 1
        assert tokens[0].stat().st_mode & 0o777 == 0o600
        assert [host.packets_sent_out() for host in (desk, head, worker)] == [0, 0, 0]
