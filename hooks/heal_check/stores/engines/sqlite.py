"""SQLite.

A live database goes through the backup API: in WAL mode, copying its file loses or revives rows.
"""

from __future__ import annotations

import marshal
import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from hashlib import blake2b
from typing import Any
from urllib.parse import quote

from heal_check import system
from heal_check.config.schema import Database
from heal_check.git.repo import Repo
from heal_check.stores import markers, urls
from heal_check.stores.engine import Engine
from heal_check.stores.errors import Misconfigured
from heal_check.stores.guarding import saved_files
from heal_check.stores.markers import Marker
from heal_check.stores.reading import Row, Table

_APPLICATION_ID = 0x4845414C  # "HEAL"
_MARKER_VIEW = "_heal_check_marker"
_PATIENCE_SECONDS = 5
_MOST_FUNCTION_ARGUMENTS = 100
# The last version that writes equal values alike, whichever objects hold them.
_MARSHAL_VERSION = 2


def connect(database: Database, repo: Repo) -> Engine:
    url = database.url
    if ":memory:" in url or "mode=memory" in url or url.endswith((":", "/")):
        raise Misconfigured(
            f"databases.{database.name}.url names no file. A database in memory is always clean: "
            'set databases = "none".'
        )
    return Sqlite(database, repo)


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
        with _open(name, "ro") as connection:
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
        if name != self.shared and self.marker(name) == {"role": "rescued"}:
            return  # It is the user's data, and putting it back must not make it heal's.
        with _open(name, "rwc") as connection:
            if _is_marked(connection):
                return
            if _pragma(connection, "application_id"):
                connection.execute(f"CREATE VIEW {_MARKER_VIEW} AS SELECT 1")
            else:
                connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")

    def create(self, name: str, marker: Marker) -> None:
        os.makedirs(os.path.dirname(name), exist_ok=True)
        self.mark(name, marker)
        open(name, "ab").close()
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
        deadline = time.monotonic() + _PATIENCE_SECONDS

        def give_up_if_held(status: int, _remaining: int, _total: int) -> None:
            is_held = status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)
            if is_held and time.monotonic() > deadline:
                raise sqlite3.OperationalError("another connection has a transaction open")

        role = (self.marker(target) or {}).get("role")
        with _open(source) as reading, _open(target) as writing:
            if role == "clone":
                # Anything else must outlast a power cut: an undo may be the only copy.
                writing.execute("PRAGMA synchronous = OFF")
            if _pragma(reading, "page_size") != _pragma(writing, "page_size"):
                # In WAL mode the page size cannot change.
                writing.execute("PRAGMA journal_mode = DELETE")
            reading.backup(writing, progress=give_up_if_held)

    def mismatches(self, original: str, copy: str) -> list[str]:
        # A backup has the very pages of its source, and comparing those is far faster than rows.
        if saved_files.have_equal_pages(original, copy):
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
    def read(self, name: str) -> Iterator[_Reader]:
        with _open(name, "ro") as connection:
            connection.execute("BEGIN")
            yield _Reader(connection)


class _Reader:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        connection.create_function("heal_hash", -1, _hash, deterministic=True)
        # Of SQLite's own tables, a dump shows the statistics. The counters are read apart.
        self._objects = connection.execute(
            """SELECT type, name, sql FROM sqlite_master
            WHERE (name NOT GLOB 'sqlite_*' OR name GLOB 'sqlite_stat*') AND name != ?""",
            [_MARKER_VIEW],
        ).fetchall()

    def tables(self) -> dict[str, Table]:
        found = {}
        for kind, name, definition in self._objects:
            # A virtual table keeps its rows in ordinary ones.
            if kind == "table" and not definition.upper().startswith("CREATE VIRTUAL"):
                query = "SELECT name, pk FROM pragma_table_info(?)"
                columns = dict(self._connection.execute(query, [name]).fetchall())
                found[name] = Table(list(columns), [each for each in columns if columns[each]])
        return found

    def schema(self) -> dict[str, str]:
        found = {f"{kind} {name}": definition or "" for kind, name, definition in self._objects}
        if version := _pragma(self._connection, "user_version"):
            found["user_version"] = str(version)
        return found

    def counters(self) -> dict[str, str]:
        query = "SELECT 1 FROM sqlite_master WHERE name = 'sqlite_sequence'"
        if not self._connection.execute(query).fetchone():
            return {}
        found = {
            name: "0"
            for kind, name, definition in self._objects
            if kind == "table" and "AUTOINCREMENT" in definition.upper()
        }
        for name, position in self._connection.execute("SELECT name, seq FROM sqlite_sequence"):
            found[name] = str(position)
        return found

    def digest(self, name: str, columns: Sequence[str]) -> tuple[int, str]:
        query = f"SELECT {_column_list(columns)} FROM {_quoted(name)}"
        try:
            # The driver's own decoding is several times faster, but refuses invalid text.
            self._connection.text_factory = str
            return _sum_of_hashes(self._connection.execute(query))
        except sqlite3.OperationalError:
            self._connection.text_factory = _any_text
            return _sum_of_hashes(self._connection.execute(query))
        finally:
            self._connection.text_factory = _any_text

    def stamp(self, name: str) -> None:
        return None

    def rows(self, name: str, table: Table) -> Iterator[Row]:
        # As bytes, since text that is not valid cannot be passed to a function. `quote` tells
        # types apart, and `hex` has what follows a NUL.
        key_columns = map(_quoted, table.key[:_MOST_FUNCTION_ARGUMENTS])
        key = ", ".join(f"CAST(quote({each}) || hex({each}) AS BLOB)" for each in key_columns)
        columns = _column_list(table.columns)
        query = f"SELECT heal_hash({key}), {columns} FROM {_quoted(name)} ORDER BY 1"
        for key_digest, *values in self._connection.execute(query):
            yield key_digest, _hash(*values), values[: len(table.columns)]


def _open(path: str, mode: str = "rw") -> closing[sqlite3.Connection]:
    """With a mode, a mistyped path is an error and not a new file."""
    uri = f"file:{quote(os.fsencode(path))}?mode={mode}"
    connection = sqlite3.connect(uri, _PATIENCE_SECONDS, isolation_level=None, uri=True)
    connection.text_factory = _any_text
    return closing(connection)


def _any_text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def _pragma(connection: sqlite3.Connection, name: str) -> int:
    return int(connection.execute(f"PRAGMA {name}").fetchone()[0])


def _is_marked(connection: sqlite3.Connection) -> bool:
    if _pragma(connection, "application_id") == _APPLICATION_ID:
        return True
    query = "SELECT 1 FROM sqlite_master WHERE name = ?"
    return connection.execute(query, [_MARKER_VIEW]).fetchone() is not None


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _column_list(columns: Sequence[str]) -> str:
    return ", ".join(map(_quoted, columns)) or "NULL"


def _hash(*values: Any) -> str:
    return blake2b(marshal.dumps(values, _MARSHAL_VERSION), digest_size=8).hexdigest()


def _sum_of_hashes(rows: Iterator[tuple[Any, ...]]) -> tuple[int, str]:
    count = 0
    total = 0
    for row in rows:
        count += 1
        total += int.from_bytes(blake2b(marshal.dumps(row, _MARSHAL_VERSION)).digest()[:8])
    return count, str(total)
