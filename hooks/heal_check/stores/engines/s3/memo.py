"""Remembers a bucket's settings and the details of its versions, which take many requests."""

from __future__ import annotations

import json
import os
import sqlite3
import threading
from typing import Any

from heal_check import system

TEMPORARY = ""
"""SQLite's name for a file that goes when it is closed."""


class Memo:
    """It is on disk, so a large bucket takes no more memory. Threads may share it."""

    def __init__(self, path: str) -> None:
        if path and not os.path.exists(path):
            system.write_file(path, b"", 0o600)
        self._lock = threading.Lock()
        self._file = sqlite3.connect(path, check_same_thread=False)
        self._file.execute(
            "CREATE TABLE IF NOT EXISTS details (key, version, details, PRIMARY KEY (key, version))"
        )

    def get(self, key: str, version: str) -> Any:
        query = "SELECT details FROM details WHERE key = ? AND version = ?"
        with self._lock:
            row = self._file.execute(query, (key, version)).fetchone()
        return json.loads(row[0]) if row else None

    def put(self, key: str, version: str, details: object) -> None:
        statement = "INSERT OR REPLACE INTO details VALUES (?, ?, ?)"
        with self._lock:
            self._file.execute(statement, (key, version, json.dumps(details)))

    def forget(self, key: str) -> None:
        with self._lock:
            self._file.execute("DELETE FROM details WHERE key = ?", (key,))

    def close(self) -> None:
        self._file.commit()
        self._file.close()
