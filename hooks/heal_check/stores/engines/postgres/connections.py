"""Connections to a PostgreSQL server, and the quoting of what is sent over them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg.conninfo import make_conninfo
from psycopg.sql import Identifier, Literal

from heal_check.stores.urls import ServerUrl

Connection = psycopg.Connection[tuple[Any, ...]]


def quoted(*names: str) -> str:
    return Identifier(*names).as_string(None)


def literal(value: str) -> str:
    return Literal(value).as_string(None)


class Server:
    def __init__(self, address: ServerUrl, shared: str) -> None:
        self._address = address
        self._shared = shared
        self._admin: Connection | None = None
        self.sessions = Counter[str]()
        """How often heal itself has connected to each database."""
        self.processes: set[int] = set()
        """The server's processes for those connections, but for the one that stays open."""

    def conninfo(self, database: str) -> str:
        """Only what libpq understands. Prisma's `?schema=` and the like are for the application."""
        address = self._address
        known = {option.keyword.decode() for option in psycopg.pq.Conninfo.get_defaults()}
        query = tuple((key, value) for key, value in address.query if key in known)
        url = address._replace(scheme="postgresql://", login="", query=query).at(database)
        return make_conninfo(
            url,
            user=address.user or None,
            password=address.password or None,
            connect_timeout=address.options.get("connect_timeout", "5"),
            client_encoding="UTF8",
        )

    def open(self, database: str) -> Connection:
        connection = psycopg.connect(self.conninfo(database), autocommit=True)
        self.sessions[database] += 1
        self.processes.add(connection.info.backend_pid)
        connection.execute("SET lock_timeout = '5s'")
        return connection

    def admin(self) -> Connection:
        """The connection for work on whole databases, which is best made from outside them."""
        if self._admin is None or self._admin.closed:
            self._admin = self._open_any("postgres", "template1", self._shared)
            self.processes.discard(self._admin.info.backend_pid)
        return self._admin

    def _open_any(self, *databases: str) -> Connection:
        errors = []
        for database in databases:
            try:
                return self.open(database)
            except psycopg.errors.ConnectionTimeout:
                raise
            except psycopg.OperationalError as error:
                errors.append(error)
        raise errors[-1]

    def run(self, statement: str) -> list[tuple[Any, ...]]:
        cursor = self.admin().execute(statement)
        if cursor.description is None:
            return []
        return cursor.fetchall()

    def value(self, query: str) -> Any:
        """The first value of the first row, or None."""
        rows = self.run(query)
        return rows[0][0] if rows else None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self.admin().transaction():
            yield
