"""SQLite. A live database goes through the backup API: in WAL mode, copying its file loses or revives rows."""

from __future__ import annotations

import json
import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from hashlib import blake2b
from urllib.parse import quote

from heal_check import system
from heal_check.config.schema import Database
from heal_check.errors import UsageError
from heal_check.git.repo import Repo
from heal_check.stores import urls
from heal_check.stores.engine import Engine, Marker, Row, Table

_APPLICATION_ID = 0x4845414C  # "HEAL"
_VIEW = "_heal_check_marker"
_PATIENCE = 5


def connect(database: Database, repo: Repo) -> Engine:
    if (
        ":memory:" in database.url
        or "mode=memory" in database.url
        or database.url.endswith((":", "/"))
    ):
        raise UsageError(
            f"databases.{database.name}.url names no file. A database in memory is always clean: "
            'set databases = "none".'
        )
    return Sqlite(database, repo)


def _open(path: str, mode: str = "rw") -> closing[sqlite3.Connection]:
    """With a mode, a mistyped path is an error and not a new file."""
    connection = sqlite3.connect(
        f"file:{quote(os.fsencode(path))}?mode={mode}", _PATIENCE, isolation_level=None, uri=True
    )
    connection.text_factory = lambda data: data.decode(errors="surrogateescape")
    return closing(connection)


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _hash(*values: object) -> str:
    return blake2b(ascii(values).encode(), digest_size=8).hexdigest()


class Sqlite(Engine):
    """A name is a path. The marker is the file's application id, or a view if the application has its own id."""

    errors = (sqlite3.Error,)
    atomic = True

    def __init__(self, database: Database, repo: Repo) -> None:
        self._root = repo.root
        path = urls.FileUrl.parse(database.url, repo.root).path
        super().__init__(database, repo, path, path)

    def shown(self) -> str:
        return os.path.relpath(self.shared, self._root)

    def url(self, name: str, like: str) -> str:
        return urls.FileUrl.parse(like, self._root).at(name)

    def locate(self, url: str) -> str | None:
        return urls.FileUrl.parse(url, self._root).path if urls.kind_of(url) == "sqlite" else None

    def scratch(self, tag: str) -> str:
        return f"{os.path.realpath(self.folder)}/{tag}.db"

    def names(self) -> list[str]:
        return [
            self.scratch(name.removesuffix(".db.json"))
            for name in system.list_folder(self.folder)
            if name.endswith(".db.json")
        ]

    def exists(self, name: str) -> bool:
        return os.path.isfile(name) and (name != self.shared or os.path.getsize(name) > 0)

    def marker(self, name: str) -> Marker | None:
        try:
            details: Marker = json.loads(system.read_file(self._details(name)) or b"{}")
        except ValueError:
            details = {}
        if name != self.shared:
            return details or None
        with _open(name, "ro") as connection:
            return details | {"role": "shared"} if self._is_marked(connection) else None

    def mark(self, name: str, marker: Marker) -> None:
        if name == self.shared:
            self.seal(name)
        system.write_file(self._details(name), json.dumps(marker).encode())

    def seal(self, name: str) -> None:
        """The seed carries the marker, so that it arrives in the same transaction as the contents."""
        with _open(name, "rwc") as connection:
            if not self._is_marked(connection):
                taken = connection.execute("PRAGMA application_id").fetchone()[0]
                connection.execute(
                    f"CREATE VIEW {_VIEW} AS SELECT 1"
                    if taken
                    else f"PRAGMA application_id = {_APPLICATION_ID}"
                )

    def create(self, name: str, marker: Marker) -> None:
        os.makedirs(os.path.dirname(name), exist_ok=True)
        self.mark(name, marker)
        open(name, "ab").close()

    def copy(self, source: str, target: str, marker: Marker) -> None:
        """Nobody writes to a sealed seed, so with an empty WAL its file is all of it, and copies much faster."""
        wal = f"{source}-wal"
        if (
            marker["role"] != "clone"
            or source == self.shared
            or (os.path.exists(wal) and os.path.getsize(wal))
        ):
            super().copy(source, target, marker)
            return
        from shutil import copyfile

        self.create(target, marker)
        copyfile(source, target)

    def overwrite(self, source: str, target: str) -> None:
        deadline = time.monotonic() + _PATIENCE

        def give_up_if_held(status: int, _remaining: int, _total: int) -> None:
            if (
                status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)
                and time.monotonic() > deadline
            ):
                raise sqlite3.OperationalError("another connection has a transaction open")

        with _open(source) as reading, _open(target) as writing:
            if target != self.shared:
                writing.execute("PRAGMA synchronous = OFF")
            elif (
                len(
                    {
                        connection.execute("PRAGMA page_size").fetchone()
                        for connection in (reading, writing)
                    }
                )
                > 1
            ):
                writing.execute(
                    "PRAGMA journal_mode = DELETE"
                )  # In WAL mode the page size cannot change.
            reading.backup(writing, progress=give_up_if_held)

    def drop(self, name: str) -> None:
        for suffix in ("", "-wal", "-shm", "-journal", ".json"):
            system.remove_file(name + suffix)

    def visits(self, name: str) -> object:
        """The time of last access. Asking sets it back, since Linux only updates one that is older than the file."""
        if not os.path.isfile(name):
            return None
        status = os.stat(name)
        os.utime(name, ns=(0, status.st_mtime_ns))
        return status.st_atime_ns

    @contextmanager
    def read(self, name: str) -> Iterator[_Reader]:
        with _open(name, "ro") as connection:
            connection.execute("BEGIN")
            yield _Reader(connection)

    def _details(self, name: str) -> str:
        return f"{self.folder}/shared.json" if name == self.shared else f"{name}.json"

    @staticmethod
    def _is_marked(connection: sqlite3.Connection) -> bool:
        by_id = connection.execute("PRAGMA application_id").fetchone()[0] == _APPLICATION_ID
        return by_id or bool(
            connection.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [_VIEW]).fetchone()
        )


class _Reader:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._run = connection.execute
        connection.create_function("heal_hash", -1, _hash, deterministic=True)
        query = "SELECT type, name, sql FROM sqlite_master WHERE substr(name, 1, 7) != 'sqlite_' AND name != ?"
        self._objects = self._run(query, [_VIEW]).fetchall()

    def tables(self) -> dict[str, Table]:
        found = {}
        for kind, name, sql in self._objects:
            if kind == "table" and not sql.upper().startswith(
                "CREATE VIRTUAL"
            ):  # Its rows are in ordinary tables.
                columns = self._run("SELECT name, pk FROM pragma_table_info(?)", [name]).fetchall()
                found[name] = Table(
                    [column for column, _ in columns], [column for column, key in columns if key]
                )
        return found

    def schema(self) -> dict[str, str]:
        version = self._run("PRAGMA user_version").fetchone()[0]
        found = {
            f"{kind} {name}": " ".join((sql or "").split()) for kind, name, sql in self._objects
        }
        return found | ({"user_version": str(version)} if version else {})

    def counters(self) -> dict[str, str]:
        automatic = {
            name: "0"
            for kind, name, sql in self._objects
            if kind == "table" and "AUTOINCREMENT" in sql.upper()
        }
        return (
            automatic
            | {name: str(value) for name, value in self._run("SELECT * FROM sqlite_sequence")}
            if automatic
            else {}
        )

    def digest(self, name: str, columns: Sequence[str]) -> tuple[int, str]:
        count = total = 0
        for row in self._run(f"SELECT {self._list(columns)} FROM {_quoted(name)}"):
            count, total = count + 1, total + int(_hash(row), 16)
        return count, str(total)

    def stamp(self, name: str) -> None:
        return None

    def rows(self, name: str, table: Table) -> Iterator[Row]:
        key = f"heal_hash({', '.join(f'quote({_quoted(column)})' for column in table.key[:100])})"
        for row in self._run(
            f"SELECT {key}, {self._list(table.columns)} FROM {_quoted(name)} ORDER BY 1"
        ):
            yield row[0], _hash(row[1:]), row[1 : len(table.columns) + 1]

    @staticmethod
    def _list(columns: Sequence[str]) -> str:
        return ", ".join(map(_quoted, columns)) or "NULL"
