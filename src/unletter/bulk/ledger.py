"""What has been written to an output folder, so that a second run can skip it.

It is an SQLite file in that folder, and never holds recognised words.
"""

import hashlib
import json
import os
import sqlite3
from pathlib import Path
from typing import Any

from unletter.errors import UsageError

NAME = ".unletter.db"
FORMAT_VERSION = 1


def fingerprint(path: Path | None) -> list[int] | None:
    if path is None or not path.exists():
        return None
    status = path.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def _digest(state: object) -> str:
    """Settings are not stored as they are: a pattern may be the very name that had to go."""
    return hashlib.sha256(json.dumps(state).encode()).hexdigest()


class Ledger:
    """`folder` is None for a run that has nothing to remember."""

    def __init__(self, folder: Path | None):
        path = folder / NAME if folder else ":memory:"
        try:
            if folder:
                folder.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(path, isolation_level=None)
            if self._database.execute("PRAGMA user_version").fetchone()[0] > FORMAT_VERSION:
                raise UsageError(f"{path} was written by a newer unletter")
            self._database.executescript(
                f"PRAGMA user_version = {FORMAT_VERSION}; PRAGMA synchronous = OFF;"
                "CREATE TABLE IF NOT EXISTS outputs (name BLOB PRIMARY KEY, state TEXT, "
                "record TEXT)"
            )
        except (OSError, sqlite3.Error) as error:
            raise UsageError(f"cannot use {path}: {error}") from error

    def _row(self, name: Path) -> tuple[str, str] | None:
        return self._database.execute(
            "SELECT state, record FROM outputs WHERE name = ?", [os.fsencode(name)]
        ).fetchone()

    def knows(self, name: Path) -> bool:
        return self._row(name) is not None

    def record_if_current(self, name: Path, state: object) -> dict[str, Any] | None:
        row = self._row(name)
        return json.loads(row[1]) if row and row[0] == _digest(state) else None

    def note(self, name: Path, state: object = None, record: object = None) -> None:
        values = [os.fsencode(name), _digest(state), json.dumps(record)]
        self._database.execute("INSERT OR REPLACE INTO outputs VALUES (?, ?, ?)", values)

    def forget(self, name: Path) -> None:
        self._database.execute("DELETE FROM outputs WHERE name = ?", [os.fsencode(name)])

    def close(self) -> None:
        self._database.close()
