"""Replies on disk, by a hash of their request, so that a rerun pays for nothing twice."""

import hashlib
import json
import sqlite3
import threading

from spanloom.errors import SpanloomError
from spanloom.files import cache_folder


class Cache:
    """Each reply is committed as it comes. Threads and processes may share the file."""

    def __init__(self) -> None:
        home = cache_folder()
        home.mkdir(parents=True, exist_ok=True)
        self.path = home / "replies.sqlite"
        self.path.touch(0o600)  # replies quote the texts
        self._lock = threading.Lock()
        self._database = sqlite3.connect(self.path, 60, isolation_level=None, check_same_thread=False)
        self._run("CREATE TABLE IF NOT EXISTS replies (request BLOB PRIMARY KEY, content TEXT, ending TEXT)")

    def get(self, request: object) -> tuple[str, str] | None:
        rows = self._run("SELECT content, ending FROM replies WHERE request = ?", _hash(request))
        return rows[0] if rows else None

    def put(self, request: object, content: str, ending: str) -> None:
        self._run("REPLACE INTO replies VALUES (?, ?, ?)", _hash(request), content, ending)

    def close(self) -> None:
        with self._lock:
            self._database.close()

    def _run(self, statement: str, *values: object) -> list[tuple[str, str]]:
        try:
            with self._lock:
                return self._database.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise SpanloomError(
                f"cannot use the cache {self.path}: {error}. Delete it, or set SPANLOOM_CACHE to a folder."
            ) from None


def _hash(request: object) -> bytes:
    return hashlib.sha256(json.dumps(request, sort_keys=True).encode()).digest()
