"""Watching which addresses a command uses, inside a network of the test's own."""

import os
import re
import shutil
import subprocess

import pytest

LOOPBACK = ("127.0.0.1", "::1", "::ffff:127.0.0.1")
# An address and a route that a program could be tempted by. They lead nowhere.
OWN_NETWORK = (
    "ip link set lo up && ip link add out type veth peer name in && ip link set in up"
    " && ip addr add 192.0.2.2/24 dev out && ip link set out up && ip route add default dev out"
)


def network_calls(command, folder):
    """The set of ("bind" or "connect", address), for the command and all its children."""
    isolated = [
        "unshare",
        "--map-root-user",
        "--net",
        "sh",
        "-c",
        f'{OWN_NETWORK} && exec "$@"',
        "sh",
    ]
    if not shutil.which("strace") or subprocess.run([*isolated, "true"]).returncode:
        pytest.skip("needs strace, ip and network namespaces")
    trace = ["strace", "-f", "--seccomp-bpf", "-o", folder / "trace", "-e", "trace=bind,connect"]
    # This process has it from importing unletter; the command must set it for itself.
    environment = {
        name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"
    }
    environment.pop("CI", None)  # some libraries keep quiet only there
    result = subprocess.run(
        [*isolated, *trace, *command], env=environment, capture_output=True, timeout=400
    )
    assert result.returncode == 0, result.stderr
    return set(
        re.findall(
            r'(bind|connect)\(.*?(?:inet_addr\(|AF_INET6, )"([^"]+)"',
            (folder / "trace").read_text(),
        )
    )
