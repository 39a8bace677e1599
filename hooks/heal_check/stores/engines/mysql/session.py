"""A connection to MySQL or MariaDB, with the settings under which rows are copied as they are."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any, Self

import pymysql
from pymysql.cursors import SSCursor

from heal_check.stores.urls import ServerUrl

_DEFAULT_PORT = 3306
_SETTINGS: dict[str, str | int] = {
    # An id of 0 stays 0, and a value that the server once accepted is accepted again.
    "sql_mode": "NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES",
    # Tables can then be filled in any order, and emptying one does not cascade.
    "foreign_key_checks": 0,
    "time_zone": "+00:00",
    "sql_quote_show_create": 1,
    "sql_safe_updates": 0,
    # By default a statement waits a day or a year behind an open transaction.
    "lock_wait_timeout": 5,
    "innodb_lock_wait_timeout": 5,
    "character_set_client": "utf8mb4",
    "character_set_results": "utf8mb4",
    "collation_connection": "utf8mb4_general_ci",
}
_MARIADB_SETTINGS = {"check_constraint_checks": 0}
_INSERT_HISTORY = "system_versioning_insert_history"


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


class Session:
    def __init__(self, address: ServerUrl, database: str | None) -> None:
        host, port = _host_and_port(address.host)
        options = address.options
        socket = options.get("unix_socket") or options.get("socket")
        self._connection: Any = pymysql.connect(
            host=host,
            port=port,
            unix_socket=socket,
            # TLS adds nothing to a socket, and to get ready for it takes longer than most work.
            ssl_disabled=bool(socket) and "ssl_ca" not in options,
            ssl_ca=options.get("ssl_ca"),
            user=address.user or None,
            password=address.password.encode(),
            database=database,
            charset="utf8mb4",
            autocommit=True,
            connect_timeout=5,
        )
        self.set(_SETTINGS)
        self.is_mariadb = "MariaDB" in self.run("SELECT version()")[0][0]
        if self.is_mariadb:
            self.set(_MARIADB_SETTINGS)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._connection.open:
            self._connection.close()

    def run(self, statement: str, *values: object) -> list[tuple[Any, ...]]:
        """Bytes that are not UTF-8 travel as surrogates, in the statement and in its result."""
        with self._connection.cursor() as cursor:
            if values:
                statement = cursor.mogrify(statement, values)
            cursor.execute(statement.encode(errors="surrogateescape"))
            return [tuple(map(_text, row)) for row in cursor.fetchall()]

    def records(self, statement: str, *values: object) -> list[dict[str, Any]]:
        """Each row by its column names, in lower case."""
        with self._connection.cursor() as cursor:
            cursor.execute(statement, values or None)
            names = [column[0].lower() for column in cursor.description]
            return [dict(zip(names, map(_text, row), strict=True)) for row in cursor.fetchall()]

    def stream(self, query: str) -> Iterator[tuple[Any, ...]]:
        with self._connection.cursor(SSCursor) as cursor:
            cursor.execute(query)
            yield from cursor

    def set(self, settings: Mapping[str, object]) -> None:
        assignments = ", ".join(f"{name} = %s" for name in settings)
        self.run(f"SET {assignments}", *settings.values())

    @contextmanager
    def using(self, settings: Mapping[str, str]) -> Iterator[None]:
        """Other values for some of the usual settings, for a while."""
        if not settings:
            yield
            return
        self.set(settings)
        try:
            yield
        finally:
            if self._connection.open:
                self.set({name: _SETTINGS[name] for name in settings})

    def read_without_locking(self) -> None:
        """Let INSERT ... SELECT read what is committed. By default it locks each row that it reads.

        A server whose binary log holds statements would refuse such an insert.
        """
        ((logs_statements,),) = self.run("SELECT @@log_bin AND @@binlog_format = 'STATEMENT'")
        if not logs_statements:
            self.run("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")

    @cached_property
    def can_insert_history(self) -> bool:
        """MariaDB 10.11 and later let the past rows of a system-versioned table be written."""
        return bool(self.run("SHOW VARIABLES LIKE %s", _INSERT_HISTORY))

    def allow_history(self) -> None:
        if self.can_insert_history:
            self.set({_INSERT_HISTORY: 1})


def _host_and_port(authority: str) -> tuple[str, int]:
    host, _, port = authority.rpartition(":")
    if not port.isdigit():
        return authority.strip("[]") or "localhost", _DEFAULT_PORT
    return host.strip("[]") or "localhost", int(port)


def _text(value: object) -> object:
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    return value
