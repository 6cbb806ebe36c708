"""The one place where Ray is started, so that it never calls out or listens beyond loopback.

Left to itself a head node queries cloud metadata addresses and posts usage reports. Nothing may
import Ray before `running_ray` is entered, because Ray reads some of its settings on import.
"""

import logging
import os
import secrets
import socket
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock
from urllib.parse import urlsplit

from unletter.errors import UsageError

NO_REPORTS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",  # even "disabled" is reported otherwise
}
LOOPBACK_ONLY = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}  # it acts on Linux too
MIN_OBJECT_STORE_BYTES = 256 * 2**20


def _check_reachable(address: str) -> None:
    """Ray itself would keep trying for minutes."""
    try:
        place = urlsplit(address if "://" in address else f"//{address}")
        socket.create_connection((place.hostname, place.port or 0), timeout=5).close()
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot reach Ray at {address}: {error}") from error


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
        # Ray's dashboard skips its metadata queries if this file exists in its home folder.
        Path(private, "ray_bootstrap_config.yaml").write_text("{}")
        real_home, own = str(Path.home()), dict(NO_REPORTS)
        if not address:
            # Whoever reaches Ray's ports runs code, and other users of a machine reach loopback.
            token = os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
            own |= LOOPBACK_ONLY | {
                "HOME": private,
                "RAY_AUTH_MODE": "token",
                "RAY_AUTH_TOKEN": token,
            }
        with mock.patch.dict(os.environ, own):
            import ray

            options: dict[str, Any] = {"address": address}
            if not address:
                options = resources | {
                    "address": "local",
                    "include_dashboard": False,
                    "object_store_memory": max(MIN_OBJECT_STORE_BYTES, store_bytes),
                    "runtime_env": {"env_vars": {"HOME": real_home}},
                    "_temp_dir": private,
                }
            try:
                ray.init(**options, logging_level=logging.ERROR, log_to_driver=False)
            except (ConnectionError, ValueError) as error:
                if not address:
                    raise
                raise UsageError(
                    f"cannot join Ray at {address}: {str(error).splitlines()[0]}"
                ) from error
            if not address:
                os.environ["HOME"] = real_home
            try:
                yield
            finally:
                ray.shutdown()
