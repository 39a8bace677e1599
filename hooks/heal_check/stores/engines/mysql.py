"""MySQL and MariaDB. A copy is made table by table, and a reset rewrites only the tables that differ."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import pymysql

from heal_check.config.schema import Database
from heal_check.git.repo import Repo
from heal_check.stores.engine import Engine, Marker, ServerEngine
from heal_check.stores.engines.mysql_reader import MARKER, Reader, quoted, run

_DENIED = (1044, 1142)
# Rows are copied as they are: an id of 0 stays 0, and the order of tables does not matter.
_SESSION = (
    "SET foreign_key_checks = 0, sql_mode = 'NO_AUTO_VALUE_ON_ZERO', time_zone = '+00:00', "
    "lock_wait_timeout = 5, innodb_lock_wait_timeout = 5"
)


def connect(database: Database, repo: Repo) -> Engine:
    return MySQL(database, repo)


class MySQL(ServerEngine):
    """The marker is the comment of an empty table, which outlasts a suite that truncates everything."""

    errors = (pymysql.MySQLError,)

    def _open(self, name: str | None) -> Any:
        address, options = self.address, self.address.options
        host, _, port = (
            address.host.rpartition(":")
            if address.host.rpartition(":")[2].isdigit()
            else (address.host, "", "3306")
        )
        return pymysql.connect(
            host=host.strip("[]") or "localhost",
            port=int(port),
            unix_socket=options.get("unix_socket") or options.get("socket"),
            ssl_ca=options.get("ssl_ca"),
            user=address.user or None,
            password=address.password.encode(),
            database=name,
            charset="utf8mb4",
            autocommit=True,
            connect_timeout=5,
            init_command=_SESSION,
        )

    @cached_property
    def _admin(self) -> Any:
        return self._open(None)

    def _run(self, statement: str, *values: object) -> list[tuple[Any, ...]]:
        return run(self._admin, statement, *values)

    @cached_property
    def _may_create(self) -> bool:
        try:
            self._run(f"DROP DATABASE IF EXISTS {quoted(self.scratch('never_made'))}")
        except pymysql.OperationalError as error:
            if error.args[0] not in _DENIED:
                raise
            return False
        return True

    @property
    def can_clone(self) -> bool:
        return self._may_create

    def listing(self) -> list[str]:
        return [name for (name,) in self._run("SHOW DATABASES")]

    def marker(self, name: str) -> Marker | None:
        query = "SELECT table_comment FROM information_schema.tables WHERE table_schema = %s AND table_name = %s"
        try:
            found: Marker = json.loads(self._run(query, name, MARKER)[0][0])
            return found if found.pop("name") == name else None
        except (ValueError, LookupError, AttributeError, TypeError):
            return None

    def mark(self, name: str, marker: Marker) -> None:
        table, comment = (
            f"{quoted(name)}.{MARKER}",
            self._admin.escape(json.dumps(marker | {"name": name})),
        )
        self._run(f"CREATE TABLE IF NOT EXISTS {table} (id int PRIMARY KEY) COMMENT {comment}")
        self._run(f"ALTER TABLE {table} COMMENT {comment}")

    def create(self, name: str, marker: Marker) -> None:
        query = (
            "SELECT default_collation_name FROM information_schema.schemata WHERE schema_name = %s"
        )
        collation = "".join(f" COLLATE {like}" for (like,) in self._run(query, self.shared))
        self._run(f"CREATE DATABASE {quoted(name)}{collation}")
        self.mark(name, marker)

    def overwrite(self, source: str, target: str) -> None:
        """The rows of all tables change in one transaction. A change of schema cannot be part of one in MySQL."""
        with self._open(source) as reading, self._open(target) as writing:
            old, new = Reader(writing), Reader(reading)
            have, want, tables = old.definitions(), new.definitions(), new.tables()
            rebuilt = {
                name
                for kind, name in have | want
                if kind == "table" and have.get((kind, name)) != want.get((kind, name))
            }
            refill = [
                name
                for name, table in tables.items()
                if name in rebuilt
                or old.digest(name, table.columns) != new.digest(name, table.columns)
            ]
            # Triggers would fire on the copied rows, so they are made again afterwards.
            redone = {
                key
                for key in have | want
                if have.get(key) != want.get(key) or (key[0] == "trigger" and refill)
            }
            for kind, name in sorted(redone & have.keys(), key=lambda key: key[0] == "table"):
                run(writing, f"DROP {kind} IF EXISTS {quoted(name)}")
            for name in rebuilt & tables.keys():
                run(writing, want["table", name])
            writing.begin()
            for name in refill:
                columns = ", ".join(map(quoted, tables[name].columns))
                run(writing, f"DELETE FROM {quoted(name)}")
                run(
                    writing,
                    f"INSERT INTO {quoted(name)} ({columns}) SELECT {columns} FROM {quoted(source)}.{quoted(name)}",
                )
            writing.commit()
            counters = Reader(writing).counters()
            for name, value in new.counters().items():
                if counters.get(name) != value:
                    run(writing, f"ALTER TABLE {quoted(name)} AUTO_INCREMENT = {int(value)}")
            run(writing, "SET sql_mode = DEFAULT")
            _create_all(
                writing,
                [
                    statement
                    for key, statement in want.items()
                    if key in redone and key[0] != "table"
                ],
            )

    def drop(self, name: str) -> None:
        self._run(f"DROP DATABASE IF EXISTS {quoted(name)}")

    @contextmanager
    def read(self, name: str) -> Iterator[Reader]:
        with self._open(name) as connection:
            run(connection, "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY")
            yield Reader(connection)


def _create_all(connection: Any, statements: list[str]) -> None:
    """Views may stand on other views, so those that fail are tried again for as long as any succeeds."""
    while statements:
        failed = []
        for statement in statements:
            try:
                run(connection, statement)
            except pymysql.MySQLError:
                failed.append(statement)
                if len(failed) == len(statements):
                    raise
        statements = failed
