"""The engine for SQLite.

A live database goes through the backup API: in WAL mode, copying its file loses or revives rows.
"""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from heal_check import system
from heal_check.config.schema import Database
from heal_check.git.repo import Repo
from heal_check.stores import markers, urls
from heal_check.stores.engine import Engine
from heal_check.stores.engines.sqlite import overwriting
from heal_check.stores.engines.sqlite.connections import opened, pragma
from heal_check.stores.engines.sqlite.reader import MARKER_VIEW, SqliteReader
from heal_check.stores.errors import Unfaithful
from heal_check.stores.guarding import saved_files
from heal_check.stores.markers import Marker

_APPLICATION_ID = 0x4845414C  # "HEAL"


class Sqlite(Engine):
    """A name is a path.

    The shared file's marker is its application id, or a view if the application has an id of its
    own. The marker's details, and the markers of scratch files, are JSON files under `.heal`.
    """

    errors = (sqlite3.Error,)
    atomic = True
    copies_whole = True

    def __init__(self, database: Database, repo: Repo) -> None:
        self._root = repo.root
        path = urls.FileUrl.parse(database.url, repo.root).path
        super().__init__(database, repo, path, path)
        self._watch: overwriting.Watch | None = None

    @contextmanager
    def locked(self) -> Iterator[None]:
        with super().locked():
            try:
                yield
            finally:
                self._stop_watching()

    def shown(self) -> str:
        return os.path.relpath(self.shared, self._root)

    def url(self, name: str, like: str) -> str:
        return urls.FileUrl.parse(like, self._root).at(name)

    def locate(self, url: str) -> str | None:
        if urls.kind_of(url) != "sqlite":
            return None
        return urls.FileUrl.parse(url, self._root).path

    def scratch(self, tag: str) -> str:
        return f"{os.path.realpath(self.folder)}/{tag}.db"

    def names(self) -> list[str]:
        return [
            self.scratch(name.removesuffix(".db.json"))
            for name in system.list_folder(self.folder)
            if name.endswith(".db.json")
        ]

    def exists(self, name: str) -> bool:
        if not os.path.isfile(name):
            return False
        # Merely connecting to a path leaves an empty file.
        return name != self.shared or os.path.getsize(name) > 0

    def marker(self, name: str) -> Marker | None:
        details = markers.from_file(system.read_file(self._details_file(name)))
        if name != self.shared:
            return details or None
        with opened(name, "ro") as connection:
            if not _is_marked(connection):
                return None
        return {**details, "role": "shared"}

    def mark(self, name: str, marker: Marker) -> None:
        if name == self.shared:
            self.seal(name)
        system.write_file(self._details_file(name), markers.to_file(marker))

    def _details_file(self, name: str) -> str:
        if name == self.shared:
            return f"{self.folder}/shared.json"
        return f"{name}.json"

    def seal(self, name: str) -> None:
        """A seed carries the marker, so that it arrives in the same transaction as the contents."""
        with opened(name, "rwc") as connection:
            if _is_marked(connection):
                return
            if pragma(connection, "application_id"):
                connection.execute(f"CREATE VIEW {MARKER_VIEW} AS SELECT 1")
            else:
                connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")

    def create(self, name: str, marker: Marker) -> None:
        folder = os.path.dirname(name)
        system.make_folder(folder)
        is_new = not os.path.exists(name)
        self.mark(name, marker)
        open(name, "ab").close()
        if is_new:
            system.hand_over(name, folder)
        if marker["role"] in ("undo", "rescued"):
            os.chmod(name, 0o600)

    def copy(self, source: str, target: str, marker: Marker) -> None:
        if marker["role"] != "clone" or source == self.shared or saved_files.has_journal(source):
            super().copy(source, target, marker)
            return
        # Nobody writes to a seed, so without a journal its file is all of it. This is much faster.
        from shutil import copyfile

        self.create(target, marker)
        copyfile(source, target)

    def overwrite(self, source: str, target: str) -> None:
        role = (self.marker(target) or {}).get("role")
        overwriting.overwrite(source, target, is_disposable=role == "clone")

    def copy_live(self, source: str, target: str, marker: Marker) -> None:
        """It is the user's data, so it is not sealed: putting it back must not make it heal's."""
        self.copy(source, target, marker)
        os.chmod(target, 0o600)

    def save(self, original: str, keep: str, marker: Marker) -> None:
        """From here on the file is watched, for `overwrite_saved`."""
        self._stop_watching()
        self._watch = overwriting.Watch(original)
        try:
            super().save(original, keep, marker)
        except Unfaithful:
            self._watch.require_unchanged()
            raise

    def overwrite_saved(self, source: str, target: str, keep: str) -> None:
        assert self._watch
        overwriting.overwrite_watched(source, self._watch)

    def replace(self, source: str, target: str, keep: str, marker: Marker) -> None:
        try:
            super().replace(source, target, keep, marker)
        finally:
            self._stop_watching()

    def _stop_watching(self) -> None:
        if self._watch:
            self._watch.close()
            self._watch = None

    def mismatches(self, original: str, copy: str) -> list[str]:
        # A backup has the very pages of its source, and comparing those is far faster than rows.
        if self._watch and saved_files.have_equal_pages(self._watch.file, copy):
            with self.read(original) as first, self.read(copy) as second:
                if first.schema() == second.schema():
                    return []
        return super().mismatches(original, copy)

    def drop(self, name: str) -> None:
        for suffix in ("", "-wal", "-shm", "-journal", ".json"):
            system.remove_file(name + suffix)

    def size(self, name: str) -> int:
        return os.path.getsize(name)

    def visits(self, name: str) -> object:
        """The time of last access.

        Asking sets it back, since Linux only updates one that is older than the file.
        """
        try:
            status = os.stat(name)
            os.utime(name, ns=(0, status.st_mtime_ns))
        except OSError:  # It is missing, or another user's.
            return None
        return status.st_atime_ns

    @contextmanager
    def read(self, name: str) -> Iterator[SqliteReader]:
        with opened(name, "ro") as connection:
            connection.execute("BEGIN")
            yield SqliteReader(connection)


def _is_marked(connection: sqlite3.Connection) -> bool:
    if pragma(connection, "application_id") == _APPLICATION_ID:
        return True
    query = "SELECT 1 FROM sqlite_master WHERE name = ?"
    return connection.execute(query, [MARKER_VIEW]).fetchone() is not None
