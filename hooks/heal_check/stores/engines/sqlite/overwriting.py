"""Overwrites a SQLite file through the backup API, unless it has been written to meanwhile."""

from __future__ import annotations

import os
import sqlite3
import time
from contextlib import ExitStack

from heal_check.stores.engines.sqlite.connections import PATIENCE_SECONDS, opened, pragma
from heal_check.stores.errors import WrittenMeanwhile

_CHANGE_COUNTER_OFFSET = 24
_CHANGE_COUNTER_BYTES = 4
_ALL_PAGES = -1


class Watch:
    """Tells whether anyone has committed to a file, also while heal holds its write lock.

    Closing any descriptor of a file frees all of this process's locks on it. So while the watch
    lasts, its bytes may be read only through `file`.
    """

    def __init__(self, path: str) -> None:
        self.path = path
        with ExitStack() as stack:
            self.file = stack.enter_context(open(path, "rb"))
            self._connection = stack.enter_context(opened(path))
            self._is_wal = self._connection.execute("PRAGMA journal_mode").fetchone() == ("wal",)
            self._at_first = self._version()
            self.close = stack.pop_all().close

    def _version(self) -> object:
        if self._is_wal:
            return pragma(self._connection, "data_version")
        # Without a log, the write lock keeps readers out. But each commit counts in the header.
        return os.pread(self.file.fileno(), _CHANGE_COUNTER_BYTES, _CHANGE_COUNTER_OFFSET)

    def require_unchanged(self) -> None:
        if self._version() != self._at_first:
            raise WrittenMeanwhile(f"{self.path} was written to after it was saved.")

    def leave_wal_mode(self) -> None:
        """SQLite allows that only to a file's one connection, so nobody else has it open."""
        self.require_unchanged()
        self._connection.execute("PRAGMA journal_mode = DELETE")
        self._is_wal = False
        self._at_first = self._version()


def overwrite(source: str, target: str, *, is_disposable: bool = False) -> None:
    """For a file that only heal uses."""
    with opened(source) as reading, opened(target) as writing:
        if is_disposable:
            # Anything else must outlast a power cut: an undo may be the only copy.
            writing.execute("PRAGMA synchronous = OFF")
        if pragma(reading, "page_size") != pragma(writing, "page_size"):
            # In WAL mode the page size cannot change.
            writing.execute("PRAGMA journal_mode = DELETE")
        _back_up(reading, writing, None)


def overwrite_watched(source: str, watch: Watch) -> None:
    """A backup holds the write lock from its first step on, and commits with its last."""
    with opened(source) as reading:
        if pragma(reading, "page_count") < 2:
            # One step would be both the first and the last. This leaves a second, free page.
            reading.executescript("CREATE TABLE padding (n); DROP TABLE padding")
        with opened(watch.path) as probe:
            has_other_pages = pragma(reading, "page_size") != pragma(probe, "page_size")
        if has_other_pages:
            watch.leave_wal_mode()
        with opened(watch.path) as writing:
            _back_up(reading, writing, watch)


def _back_up(reading: sqlite3.Connection, writing: sqlite3.Connection, watch: Watch | None) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS

    def after_a_step(status: int, remaining: int, total: int) -> None:
        if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            if time.monotonic() > deadline:
                raise sqlite3.OperationalError("another connection has a transaction open")
        elif watch and status == sqlite3.SQLITE_OK and remaining == total - 1:
            watch.require_unchanged()  # An error rolls the backup back.

    pages_per_step = _ALL_PAGES
    if watch:
        # A larger step could spill pages into the file, header and all, before the check.
        pages_per_step = 1
    reading.backup(writing, pages=pages_per_step, progress=after_a_step)
