"""The one place where Ray is started, so that it never calls out, and never runs without a token.

Left to itself a head node queries cloud metadata addresses and posts usage reports. Nothing may
import Ray before `running_ray` is entered, because Ray reads some of its settings on import.
"""

import logging
import os
import secrets
import socket
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from unletter.errors import UsageError
from unletter.runtime.atomic import write_atomically

NO_REPORTS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",  # even "disabled" is reported otherwise
    "GRPC_DNS_RESOLVER": "native",  # gRPC's own asks a name server even for names in /etc/hosts
}
LOOPBACK_ONLY = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}  # it acts on Linux too
# Ray would give its actors the lowest priority, and beside other programs they would starve.
FAIR_SHARE = {"RAY_worker_niceness": "0"}
# Machines get Python's fixes at different times.
ANY_PATCH = {"RAY_DEFAULT_PYTHON_VERSION_MATCH_LEVEL": "minor"}
BOOTSTRAP = "ray_bootstrap_config.yaml"
MIN_OBJECT_STORE_BYTES, MOST_ON_A_MAC = 256 * 2**20, 2 * 2**30


def _shelter(home: Path) -> None:
    """Ray's dashboard skips its metadata queries if this file exists in its home folder."""
    (home / BOOTSTRAP).write_text("{}")


def _home_at(home: Path | str) -> dict[str, str]:
    """Windows reads the second."""
    return {"HOME": str(home), "USERPROFILE": str(home)}


def _token_path() -> Path:
    return Path(os.environ.get("RAY_AUTH_TOKEN_PATH") or Path.home() / ".ray/auth_token").absolute()


def _has_token() -> bool:
    return bool(os.environ.get("RAY_AUTH_TOKEN")) or _token_path().is_file()


def command_environment(words: Sequence[str]) -> dict[str, str]:
    """For `ray WORDS`. A command that founds a cluster generates its token, if there is none."""
    command = next(iter(words), None)
    if not _has_token() and (command == "up" or {"--head", "--start"} & set(words)):
        _token_path().parent.mkdir(0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile() as private:
            write_atomically(_token_path(), secrets.token_hex(32).encode(), like=Path(private.name))
    environment = NO_REPORTS | FAIR_SHARE | {"RAY_AUTH_MODE": "token"} | ANY_PATCH
    # The newer autoscaler never starts the workers of a `local` provider.
    environment["RAY_UP_enable_autoscaler_v2"] = os.environ.get("RAY_UP_enable_autoscaler_v2", "0")  # noqa: SIM112
    if _token_path().is_file():
        environment["RAY_AUTH_TOKEN_PATH"] = str(_token_path())
    if command == "start" and "--help" not in words:
        if not _has_token():
            raise UsageError(f"the cluster's token is missing; copy the head's to {_token_path()}")
        # Links give the node's jobs all that is in the real home: fonts, models, keys.
        home = Path(tempfile.mkdtemp(prefix="ray-home-"))
        with suppress(OSError):  # Windows lets few users make them, and keeps fonts elsewhere
            for path in (path for path in Path.home().glob("*") if path.name != BOOTSTRAP):
                (home / path.name).symlink_to(path)
        _shelter(home)
        environment |= _home_at(home)
    return environment


@contextmanager
def _environment(changes: dict[str, str]) -> Iterator[None]:
    before = dict(os.environ)
    os.environ.update(changes)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def _check_reachable(address: str) -> None:
    """Ray itself would keep trying for minutes."""
    try:
        place = urlsplit(address if "://" in address else f"//{address}")
        socket.create_connection((place.hostname, place.port or 0), timeout=5).close()
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot reach Ray at {address}: {error}") from error


def _store_size(wanted: int) -> int:
    """What does not fit is spilt to the disk."""
    size = max(MIN_OBJECT_STORE_BYTES, wanted)
    return min(size, MOST_ON_A_MAC) if sys.platform == "darwin" else size


@contextmanager
def running_ray(
    address: str | None = None, store_bytes: int = 0, **resources: Any
) -> Iterator[None]:
    """Join the cluster at `address`, or run a private Ray with those `resources` for the block."""
    address = None if address == "local" else address  # Ray would start one without the settings
    if address and address != "auto":
        _check_reachable(address)
    if (
        not address
        and "ray" in sys.modules
        and sys.modules["ray"]._private.ray_constants.ENABLE_RAY_CLUSTER
    ):
        raise RuntimeError("Ray was imported before its loopback setting was in place")
    with tempfile.TemporaryDirectory(
        prefix="ray-", dir="/tmp" if os.name == "posix" else None, ignore_cleanup_errors=True
    ) as private:
        _shelter(Path(private))
        real_home, own = str(Path.home()), NO_REPORTS | FAIR_SHARE | ANY_PATCH
        if not address:
            # Whoever reaches Ray's ports runs code, and other users of a machine reach loopback.
            token = os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
            own |= (
                LOOPBACK_ONLY
                | _home_at(private)
                | {
                    "RAY_AUTH_MODE": "token",
                    "RAY_AUTH_TOKEN": token,
                }
            )
        with _environment(own):
            import ray

            options: dict[str, Any] = {"address": address}
            if not address:
                options = resources | {
                    "address": "local",
                    "include_dashboard": False,
                    "object_store_memory": _store_size(store_bytes),
                    "runtime_env": {"env_vars": _home_at(real_home)},
                    "_temp_dir": private,
                }
            try:
                ray.init(**options, logging_level=logging.ERROR, log_to_driver=False)
            except (ConnectionError, ValueError, ray.exceptions.RayError) as error:
                if not address:
                    raise
                raise UsageError(
                    f"cannot join Ray at {address}: {str(error).splitlines()[0]}"
                ) from error
            if not address:
                os.environ.update(_home_at(real_home))
            try:
                yield
            finally:
                ray.shutdown()
