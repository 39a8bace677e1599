"""Saves a SQLite file before a command that should leave it alone, and tells if it did not.

The file is not opened as a database unless it has a journal, since even reading one in WAL mode
leaves new files beside it.
"""

import os
import time
from typing import BinaryIO

from heal_check import system, text
from heal_check.stores.guarding import keeping

_HEADER = b"SQLite format 3\0"
_HEADER_BYTES = 100
_CHUNK_BYTES = 1 << 20
_UNCHANGED_KEPT = 2
_SIDE_FILES = ("-wal", "-shm", "-journal")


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
        try:
            status = os.stat(file)
        except OSError:  # The log goes whenever the last connection closes.
            continue
        if status.st_size:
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
    """One command's watch on a file. Other commands may be watching it at the same time.

    The file's folder under `saved` holds:

    - `copy-VERSION.db`, which is made only if the file has changed since the last one;
    - `watch-VERSION-*`, which a command keeps locked for as long as it relies on that copy;
    - `before-*`, the copies that stay because the file changed.
    """

    def __init__(self, path: str, stores_folder: str) -> None:
        self.path = path
        self._folder = f"{stores_folder}/saved/{text.digest(path)}"
        system.make_folder(self._folder, 0o700)
        self._turn = system.Lock(f"{self._folder}/lock")
        with self._turn:
            self._version = version(path)
            self.copy = self._save(self._version)
            self._watch = system.Lock(f"{self._folder}/watch-{self._version}-{os.urandom(4).hex()}")
            self._watch.acquire()

    def rescued_after_kills(self) -> list[str]:
        """Where the earlier contents are, for each killed command since which it has changed."""
        with self._turn:
            watches = self._files("watch-")
            ended = [self._end(watch) for watch in watches if not system.is_locked(watch)]
        return [kept for kept in ended if kept]

    def finish(self) -> str | None:
        """End the watch. If the file's contents have changed: where its earlier ones are."""
        with self._turn:
            self._watch.release()
            return self._end(self._watch.path)

    def _end(self, watch: str) -> str | None:
        label = _version_in(watch)
        kept = None
        if self._has_changed_since(label):
            kept = self._keep(label, is_needed=self._watched_versions().count(label) > 1)
        system.remove_file(watch)
        self._drop_unused_copies()
        return kept

    def _has_changed_since(self, label: str) -> bool:
        now = version(self.path)
        if now == label or not os.path.exists(self._copy_of(label)):
            return False
        if not is_database(self.path):
            return True
        with open(self._copy_of(label), "rb") as before:
            return not have_equal_pages(before, self._save(now))

    def _save(self, label: str) -> str:
        copy = self._copy_of(label)
        if os.path.exists(copy):
            os.utime(copy)
            return copy
        draft = f"{self._folder}/draft"
        system.remove_file(draft)  # A kill may have left one.
        try:
            _copy_database(self.path, draft)
            os.replace(draft, copy)
        finally:
            system.remove_file(draft)
        return copy

    def _keep(self, label: str, *, is_needed: bool) -> str:
        """Put a copy where it stays. One that another command relies on is left in place too."""
        from shutil import copyfile  # Slow to import, and most runs keep nothing.

        moment = time.strftime("%Y%m%d-%H%M%S", time.gmtime())
        kept = f"{self._folder}/before-{moment}-{label[:4]}-{os.path.basename(self.path)}"
        if is_needed:
            copyfile(self._copy_of(label), kept)
        else:
            os.replace(self._copy_of(label), kept)
            os.utime(kept)  # However long its command took, it is now the latest.
        for copy in keeping.surplus(self._files("before-"), _rows_in):
            system.remove_file(copy)
        return kept

    def _drop_unused_copies(self) -> None:
        needed = set(map(self._copy_of, self._watched_versions()))
        unused = [copy for copy in self._files("copy-") if copy not in needed]
        for copy in unused[:-_UNCHANGED_KEPT]:
            system.remove_file(copy)

    def _copy_of(self, label: str) -> str:
        return f"{self._folder}/copy-{label}.db"

    def _watched_versions(self) -> list[str]:
        return [_version_in(watch) for watch in self._files("watch-")]

    def _files(self, prefix: str) -> list[str]:
        """The oldest first. A person who opens a saved copy may leave a log beside it."""
        names = [
            name
            for name in system.list_folder(self._folder)
            if name.startswith(prefix) and not name.endswith(_SIDE_FILES)
        ]
        return sorted((f"{self._folder}/{name}" for name in names), key=os.path.getmtime)


def _version_in(watch: str) -> str:
    return os.path.basename(watch).split("-")[1]


def _rows_in(copy: str) -> int:
    # All are slow to import, and this is seldom asked.
    import sqlite3
    from contextlib import closing
    from pathlib import Path

    # A virtual table has no pages, and keeps its rows in ordinary ones.
    query = """SELECT printf('SELECT count(*) FROM "%w"', name) FROM sqlite_master
        WHERE type = 'table' AND rootpage > 0"""
    try:
        with closing(sqlite3.connect(f"{Path(copy).as_uri()}?immutable=1", uri=True)) as reading:
            counts = reading.execute(query).fetchall()
            return sum(reading.execute(count).fetchone()[0] for (count,) in counts)
    except sqlite3.Error:
        return 0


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
