"""The messages of a seed or an undo, in a file.

A queue is a poor place to keep them: it lets them expire within two weeks, and a FIFO queue shows
the eleventh of a group only once the first ten are deleted.
"""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator, Sequence
from typing import Self

from heal_check import system
from heal_check.stores.engines.sqs.queue import Message

_COMPLETE = 1


class Journal:
    def __init__(self, path: str) -> None:
        if not os.path.exists(path):
            # Messages may hold secrets.
            system.write_file(path, b"", 0o600)
        self._file = sqlite3.connect(path)
        self._file.execute(
            "CREATE TABLE IF NOT EXISTS messages "
            "(position INTEGER PRIMARY KEY, id TEXT UNIQUE, handle TEXT, content TEXT)"
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._file.close()

    def __iter__(self) -> Iterator[Message]:
        query = "SELECT id, handle, content FROM messages ORDER BY position"
        return (Message(*row) for row in self._file.execute(query))

    def count(self) -> int:
        return int(self._file.execute("SELECT count(*) FROM messages").fetchone()[0])

    def add(self, messages: Sequence[Message]) -> None:
        """They are on the disk when this returns. One that is received again keeps its place."""
        with self._file:
            self._file.executemany(
                "INSERT INTO messages (id, handle, content) VALUES (?, ?, ?) "
                "ON CONFLICT (id) DO UPDATE SET handle = excluded.handle",
                messages,
            )

    def holds(self, message: Message) -> bool:
        query = "SELECT 1 FROM messages WHERE id = ? AND content = ?"
        return bool(self._file.execute(query, (message.id, message.content)).fetchone())

    def last(self, count: int) -> list[Message]:
        query = "SELECT id, handle, content FROM messages ORDER BY position DESC LIMIT ?"
        return [Message(*row) for row in self._file.execute(query, (count,))]

    def is_complete(self) -> bool:
        return bool(self._file.execute("PRAGMA user_version").fetchone()[0] == _COMPLETE)

    def mark_complete(self) -> None:
        self._file.execute(f"PRAGMA user_version = {_COMPLETE}")
