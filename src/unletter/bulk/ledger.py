"""What has been written to an output folder: what a second run may skip, and what it may replace.

It is an SQLite file in that folder, and never holds recognised words.
"""

import hashlib
import json
import os
import sqlite3
from pathlib import Path
from typing import Any, NamedTuple

from unletter.errors import UnletterError, UsageError

NAME = ".unletter.db"
FORMAT_VERSION = 2
# Version 1 had `outputs` alone, so making the other table migrates it; see also `old_ledger.py`.
SCHEMA = """
CREATE TABLE IF NOT EXISTS outputs (name BLOB PRIMARY KEY, state TEXT, record TEXT);
CREATE TABLE IF NOT EXISTS written (
    name BLOB, content TEXT, source_place TEXT, source_content TEXT, is_preview INTEGER,
    PRIMARY KEY (name, content)
) WITHOUT ROWID;
"""


def fingerprint(path: Path | None) -> list[int] | None:
    if path is None or not path.exists():
        return None
    status = path.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def content_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def digest(state: object) -> str:
    """Settings and paths are not stored as they are: one may be the very name that had to go."""
    return hashlib.sha256(json.dumps(state).encode()).hexdigest()


class Origin(NamedTuple):
    """Where a file that unletter wrote came from."""

    source_place: str
    source_content: str
    """Digests of the input's real path, and of its bytes."""
    is_preview: bool


class Ledger:
    """`folder` is None for a run that has nothing to remember."""

    def __init__(self, folder: Path | None):
        self._path = path = folder / NAME if folder else ":memory:"
        try:
            if folder:
                folder.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(path, isolation_level=None)
            if self._database.execute("PRAGMA user_version").fetchone()[0] > FORMAT_VERSION:
                raise UsageError(f"{path} was written by a newer unletter")
            self._database.executescript(
                f"PRAGMA synchronous = OFF; {SCHEMA} PRAGMA user_version = {FORMAT_VERSION};"
            )
        except (OSError, sqlite3.Error) as error:
            raise UsageError(f"cannot use {path}: {error}") from error

    def _run(self, statement: str, name: Path, *values: object) -> Any:
        """The first row, if there is one."""
        try:
            return self._database.execute(statement, [os.fsencode(name), *values]).fetchone()
        except sqlite3.Error as error:
            raise UnletterError(f"cannot use {self._path}: {error}") from error

    def record_if_current(self, name: Path, state: object) -> dict[str, Any] | None:
        query = "SELECT record FROM outputs WHERE name = ? AND state = ?"
        return json.loads(row[0]) if (row := self._run(query, name, digest(state))) else None

    def note_done(self, name: Path, state: object, record: object) -> None:
        statement = "INSERT OR REPLACE INTO outputs VALUES (?, ?, ?)"
        self._run(statement, name, digest(state), json.dumps(record))

    def origin(self, name: Path, content: str) -> Origin | None:
        """None unless unletter wrote these very bytes under that name."""
        query = f"SELECT {', '.join(Origin._fields)} FROM written WHERE name = ? AND content = ?"
        return Origin(*row) if (row := self._run(query, name, content)) else None

    def note_written(self, name: Path, content: str, origin: Origin) -> None:
        self._run("INSERT OR REPLACE INTO written VALUES (?, ?, ?, ?, ?)", name, content, *origin)

    def close(self) -> None:
        self._database.close()
