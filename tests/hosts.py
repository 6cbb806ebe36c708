"""Several hosts on one machine: namespaces on a bridge of the test's own, which leads nowhere."""

import json
import os
import secrets
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

PRIVATE = {"/dev", "/proc", "/tmp", "/run", "/home", "/runs", "/images", "/secrets", "/prometheus"}
SPLIT = {"/etc", "/opt"}  # rebuilt entry by entry, so that a host can add to them
PATH = f"{Path(sys.executable).parent}:{os.environ['PATH']}:/usr/sbin"


def require(*programs):
    if missing := [name for name in programs if not shutil.which(name, path=PATH)]:
        pytest.skip(f"needs {', '.join(missing)}")


def ip(*words):
    return subprocess.run(["ip", *words], check=True, capture_output=True, text=True).stdout


def _files_of(root, folder, hidden):
    for path in sorted(folder.iterdir()):
        place = Path("/", path.relative_to(root))
        if str(place) in SPLIT:
            yield from ("--dir", place, *_files_of(root, path, hidden))
        elif str(place) not in hidden:
            link = path.is_symlink()
            yield from ("--symlink", path.readlink(), place) if link else ("--bind", path, place)


class Host:
    def __init__(self, network, name, number):
        self.network, self.name, self.address = network, name, f"10.99.0.{number}"
        self.namespace, self.port = f"{network.name}-{number}", f"port{number}"
        self.folder, self.processes = network.folder / name, []
        self.home, self.log = self.folder / "home", self.folder / "log"
        for part in ("home", "tmp"):
            (self.folder / part).mkdir(parents=True)
        (self.folder / "tmp").chmod(0o1777)
        self.root, self.options = Path("/"), []
        """Whose files it has, and more options for bwrap."""
        ip("netns", "add", self.namespace)
        self._ip("link set lo up")
        self._ip(f"link add eth0 type veth peer name {self.port} netns {network.name}")
        ip("-n", network.name, "link", "set", self.port, "master", "switch", "up")
        # Whatever is sent beyond the bridge is counted on `out`, and dropped.
        self._ip("link add out type veth peer name nowhere")
        for device in ("out", "nowhere"):
            self._ip(f"link set {device} addrgenmode none arp off up")
        self._ip(f"addr add {self.address}/24 dev eth0")
        self._ip("link set eth0 up")
        self._ip(f"route add default dev out src {self.address}")

    def _ip(self, words):
        return ip("-n", self.namespace, *words.split())

    def packets_sent_out(self):
        return json.loads(self._ip("-j -s link show out"))[0]["stats64"]["tx"]["packets"]

    def set_link(self, state):
        ip("-n", self.network.name, "link", "set", self.port, state)

    def _command(self, command, mounts, environment):
        own = {
            "/tmp": self.folder / "tmp",
            "/home/user": self.home,
            **{f"/etc/{name}": self.network.folder / name for name in ("hosts", "passwd")},
            "/etc/nsswitch.conf": self.network.folder / "nsswitch.conf",
        }
        words = ["ip", "netns", "exec", self.namespace, "bwrap", "--die-with-parent"]
        words += ["--unshare-pid", "--unshare-uts", "--hostname", self.name, *self.options]
        words += _files_of(self.root, self.root, PRIVATE | own.keys() | mounts.keys())
        words += [
            "--dev",
            "/dev",
            "--perms",
            "1777",
            "--tmpfs",
            "/dev/shm",
            "--proc",
            "/proc",
            "--dir",
            "/run/sshd",
        ]
        places = (
            Path(p).resolve() for p in (sys.prefix, sys.base_prefix, Path(__file__).parents[1])
        )
        programs = {place: place for place in places}
        for target, source in (own | (programs if self.root == Path("/") else {}) | mounts).items():
            words += ["--dir", Path(target).parent, "--bind", source, target]
        words += ["--clearenv", "--chdir", "/home/user"]
        for name, value in ({"PATH": PATH, "HOME": "/home/user"} | environment).items():
            words += ["--setenv", name, value]
        return [*map(str, [*words, *command])]

    def start(self, command, mounts=None, environment=None):
        with self.log.open("ab") as log:
            words = self._command(command, mounts or {}, environment or {})
            process = subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        self.processes.append(process)
        return process

    def run(self, command, mounts=None, environment=None):
        words = self._command(command, mounts or {}, environment or {})
        return subprocess.run(
            words, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=900
        )

    def running(self):
        alive = (psutil.Process(p.pid) for p in self.processes if p.poll() is None)
        return [child for process in alive for child in process.children(recursive=True)]

    def kill(self):
        for process in self.processes:
            process.kill()
            process.wait()


class Network:
    def __init__(self, folder):
        require("ip", "bwrap")
        self.folder, self.name, self.hosts = folder, f"unletter-{secrets.token_hex(3)}", {}
        if subprocess.run(["ip", "netns", "add", self.name], capture_output=True).returncode:
            pytest.skip("needs the right to make network namespaces")
        folder.mkdir(exist_ok=True)
        ip("-n", self.name, "link", "add", "switch", "up", "type", "bridge")
        (folder / "hosts").write_text("127.0.0.1 localhost\n")
        (folder / "nsswitch.conf").write_text("hosts: files dns\n")
        (folder / "passwd").write_text(
            "root:x:0:0::/home/user:/bin/bash\nsshd:x:101:65534::/run/sshd:/bin/false\n"
        )

    def add(self, name):
        self.hosts[name] = host = Host(self, name, len(self.hosts) + 2)
        with (self.folder / "hosts").open("a") as hosts:
            hosts.write(f"{host.address} {name}\n")
        return host

    def logs(self):
        logs = (host for host in self.hosts.values() if host.log.exists())
        return "".join(f"\n== {host.name}\n{host.log.read_text()[-1500:]}" for host in logs)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for host in self.hosts.values():
            host.kill()
            ip("netns", "delete", host.namespace)
        ip("netns", "delete", self.name)
