"""Saves a SQLite file before a command that should leave it alone, and tells if it did not.

The file is not opened as a database unless it has a journal, since even reading one in WAL mode
leaves new files beside it.
"""

import os
import time
from typing import BinaryIO

from heal_check import system, text

_HEADER = b"SQLite format 3\0"
_HEADER_BYTES = 100
_CHUNK_BYTES = 1 << 20
_UNCHANGED_KEPT = 2
_RESCUED_KEPT = 3


def is_database(path: str) -> bool:
    try:
        if not os.path.isfile(path):
            return False
        with open(path, "rb") as file:
            return file.read(len(_HEADER)) == _HEADER
    except (OSError, ValueError):
        return False


def version(path: str) -> str:
    """A cheap value that changes whenever the database may have."""
    facts = []
    for file in (path, f"{path}-wal"):
        if _has_content(file):
            status = os.stat(file)
            facts.append((status.st_size, status.st_mtime_ns, status.st_ino))
    return text.digest(facts)


def have_equal_pages(first: BinaryIO, second: str) -> bool:
    """Whether two files hold the same pages. Their headers count writes, so are left out."""
    if has_journal(first.name) or has_journal(second):
        return False
    with open(second, "rb") as other:
        first.seek(_HEADER_BYTES)
        other.seek(_HEADER_BYTES)
        while chunk := first.read(_CHUNK_BYTES):
            if chunk != other.read(_CHUNK_BYTES):
                return False
        return not other.read(1)


def has_journal(path: str) -> bool:
    """Whether part of the database is in another file."""
    return _has_content(f"{path}-wal") or _has_content(f"{path}-journal")


def _has_content(path: str) -> bool:
    try:
        return os.path.getsize(path) > 0
    except OSError:
        return False


class SavedFile:
    """A copy is made only if the file has changed since the last one."""

    def __init__(self, path: str, stores_folder: str) -> None:
        self.path = path
        self._folder = f"{stores_folder}/saved/{text.digest(path)}"
        self._version = version(path)
        self.copy = self._save(self._version)
        self._drop_all_but_newest("copy-", _UNCHANGED_KEPT)

    def _save(self, label: str) -> str:
        copy = f"{self._folder}/copy-{label}.db"
        if os.path.exists(copy):
            os.utime(copy)
            return copy
        os.makedirs(self._folder, 0o700, exist_ok=True)
        draft = f"{self._folder}/draft-{os.urandom(4).hex()}"
        try:
            _copy_database(self.path, draft)
            os.replace(draft, copy)
        finally:
            system.remove_file(draft)
        return copy

    def rescued(self) -> str | None:
        """If the file's contents have changed: where its earlier ones are, to stay."""
        now = version(self.path)
        if now == self._version or not os.path.exists(self.copy):
            return None
        if is_database(self.path):
            with open(self.copy, "rb") as before:
                if have_equal_pages(before, self._save(now)):
                    return None
        moment = time.strftime("%Y%m%d-%H%M%S", time.gmtime())
        kept = f"{self._folder}/before-{moment}-{self._version[:4]}-{os.path.basename(self.path)}"
        os.replace(self.copy, kept)
        # The first is never dropped: later ones may hold only what a command wrote over it.
        self._drop_all_but_newest("before-", _RESCUED_KEPT, spare_oldest=True)
        return kept

    def _drop_all_but_newest(self, prefix: str, count: int, *, spare_oldest: bool = False) -> None:
        names = [name for name in system.list_folder(self._folder) if name.startswith(prefix)]
        files = sorted((f"{self._folder}/{name}" for name in names), key=os.path.getmtime)
        if spare_oldest:
            files = files[1:]
        for file in files[:-count]:
            system.remove_file(file)


def _copy_database(source: str, target: str) -> None:
    # Both are slow to import, and most runs copy nothing.
    import shutil
    import sqlite3

    before = version(source)
    if not has_journal(source):
        shutil.copyfile(source, target)
        if version(source) == before:
            return
        os.unlink(target)
    from contextlib import closing
    from pathlib import Path

    try:
        with (
            closing(sqlite3.connect(f"{Path(source).as_uri()}?mode=ro", uri=True)) as reading,
            closing(sqlite3.connect(target)) as writing,
        ):
            # This gives up on a file that stays locked. The backup alone would wait for ever.
            reading.execute("BEGIN")
            reading.execute("SELECT count(*) FROM sqlite_master").fetchone()
            reading.backup(writing)
    except sqlite3.Error as error:
        raise OSError(str(error)) from None
