"""Running docker-compose.yml without Docker: each service's own command on a host of its own."""

import json
import os
import subprocess
from pathlib import Path

from hosts import PATH, require
from waiting import wait_for

ROOT = Path(__file__).parents[1]


def compose_config(*files, **variables):
    require("docker-compose")
    names = [word for file in ("docker-compose.yml", *files) for word in ("-f", file)]
    environment = {"PATH": PATH, "HOME": os.environ["HOME"]} | variables
    command = ["docker-compose", *names, "config", "--format", "json"]
    return json.loads(subprocess.check_output(command, cwd=ROOT, env=environment))


def image_environment():
    lines = (ROOT / "deploy/Dockerfile").read_text().splitlines()
    pairs = (
        word.split("=") for line in lines if line.startswith("ENV ") for word in line.split()[1:]
    )
    return {name: value for name, value in pairs if name != "PATH"}


class Compose:
    def __init__(self, network, settings="", image_root=None, **variables):
        """`settings` are added to deploy/train.toml. Without an image, this checkout is run."""
        self._image_root = image_root
        require("prometheus", "promtool", "wget")
        self.network, self.runs = network, network.folder / "runs"
        self.runs.mkdir()
        self.services = compose_config(UNLETTER_RUNS=str(self.runs), **variables)["services"]
        self._settings = network.folder / "train.toml"
        self._settings.write_text((ROOT / "deploy/train.toml").read_text() + settings)

    def _mounts(self, service):
        mounts = {} if self._image_root else {"/opt/deploy": ROOT / "deploy"}
        for volume in self.services[service]["volumes"]:
            source = Path(volume["source"])
            if volume["type"] == "volume":
                (source := self.network.folder / "volumes" / source).mkdir(
                    parents=True, exist_ok=True
                )
                source.chmod(0o1777)  # as the image has them
            mounts[volume["target"]] = self._settings if source.name == "train.toml" else source
        return mounts

    def start(self, service, name=None):
        name, defined = name or service, self.services[service]
        host = self.network.hosts.get(name) or self.network.add(name)
        command = (defined.get("entrypoint") or [service]) + defined["command"]
        environment = image_environment() | defined.get("environment", {})
        if self._image_root and defined.get("entrypoint"):
            host.root, environment["PATH"] = self._image_root, "/opt/venv/bin:/usr/bin:/bin"
            kept = (word for name in defined["cap_add"] for word in ("--cap-add", f"CAP_{name}"))
            host.options = ["--cap-drop", "ALL", *kept]
        return host.start(command, self._mounts(service), environment)

    def wait_until_healthy(self, service, name=None):
        _, *check = (
            word.replace("$$", "$") for word in self.services[service]["healthcheck"]["test"]
        )
        host = self.network.hosts[name or service]
        self.wait_for(lambda: host.run(check).returncode == 0)

    def up(self):
        """Gives the trainer's process."""
        for name in ("head", "synth_worker", "policy", "trainer", "prometheus"):
            self.network.add(name)
        self.start("head")
        self.wait_until_healthy("head")
        *_, trainer = map(self.start, ("prometheus", "synth_worker", "policy", "trainer"))
        for service in ("prometheus", "synth_worker", "policy", "trainer"):
            self.wait_until_healthy(service)
        return trainer

    def stop_trainer(self):
        """As `docker compose stop` does. Gives its exit status."""
        host = self.network.hosts["trainer"]
        (job,) = (process for process in host.running() if process.name() == "unletter")
        job.terminate()
        return host.processes[-1].wait(240)

    def wait_for(self, condition):
        return wait_for(condition, explain=self.network.logs)

    def query(self, expression):
        inside = ["ip", "netns", "exec", self.network.hosts["prometheus"].namespace]
        ask = ["promtool", "query", "instant", "-o", "json", "http://127.0.0.1:9090", expression]
        return json.loads(subprocess.check_output([*inside, *ask], env={"PATH": PATH}))

    def value(self, expression):
        return sum(float(series["value"][1]) for series in self.query(expression))

    def actors(self, name):
        """The processes of that host's actors, by their class."""
        titles = {
            p: " ".join(p.cmdline()) for p in self.network.hosts[name].running() if p.is_running()
        }
        kinds = ("SynthActor", "PolicyActor", "TrainerActor")
        return {k: p for p, title in titles.items() for k in kinds if title.startswith(f"ray::{k}")}
