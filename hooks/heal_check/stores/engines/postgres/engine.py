"""Clones from a template, and a reset that is two renames in one transaction.

The undo of such a reset is the very database that was there, under another name.
"""

from __future__ import annotations

import re
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

import psycopg

from heal_check.config.schema import Database
from heal_check.errors import Unreachable
from heal_check.git.repo import Repo
from heal_check.stores import markers
from heal_check.stores.engines.postgres import properties
from heal_check.stores.engines.postgres.connections import Server, literal, quoted
from heal_check.stores.engines.postgres.reader import ConnectionSession, PostgresReader
from heal_check.stores.engines.postgres.roles import SetupRoles
from heal_check.stores.engines.server import ServerEngine
from heal_check.stores.markers import Marker
from heal_check.stores.reading import Reader

_TAG = "heal-check:"
_SECONDS_TO_DISCONNECT = 1
_SECONDS_BEFORE_A_REFUSAL = 5
_SECONDS_FOR_OWN_CONNECTIONS = 60
_FIRST_VERSION_THAT_COUNTS_SESSIONS = 140000


class Postgres(ServerEngine):
    """The marker is the last line of the database's comment."""

    errors = (psycopg.Error,)
    atomic = True
    copies_whole = True

    def __init__(self, database: Database, repo: Repo) -> None:
        super().__init__(database, repo)
        self.server = Server(self.address, self.shared)
        self._roles = SetupRoles(self.server, self.shared)

    @property
    def can_clone(self) -> bool:
        query = "SELECT rolcreatedb OR rolsuper FROM pg_roles WHERE rolname = current_user"
        return bool(self.server.value(query))

    def listing(self) -> list[str]:
        return [name for (name,) in self.server.run("SELECT datname::text FROM pg_database")]

    def locale(self, name: str) -> str:
        return properties.locale_options(self.server, name)

    def size(self, name: str) -> int:
        return int(self.server.value(f"SELECT pg_database_size({literal(name)})"))

    def read(self, name: str) -> AbstractContextManager[Reader]:
        return self._reading(name)

    @contextmanager
    def _reading(self, name: str) -> Iterator[Reader]:
        with self.server.open(name) as connection:
            connection.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
            yield PostgresReader(ConnectionSession(connection))

    def marker(self, name: str) -> Marker | None:
        return markers.decode(self._comment(name).rpartition(_TAG)[2], name)

    def mark(self, name: str, marker: Marker) -> None:
        self.server.run(self.marking(name, marker))

    def marking(self, name: str, marker: Marker, comment: str | None = None) -> str:
        """The statement that marks a database, keeping the user's part of its comment."""
        if comment is None:
            comment = self._comment(name)
        lines = [re.sub(rf"\n?{_TAG}.*", "", comment), _TAG + markers.encode(marker, name)]
        marked = "\n".join(filter(None, lines))
        return f"COMMENT ON DATABASE {quoted(name)} IS {literal(marked)}"

    def _comment(self, name: str) -> str:
        query = f"""SELECT shobj_description(oid, 'pg_database') FROM pg_database
            WHERE datname::text = {literal(name)}"""
        return str(self.server.value(query) or "")

    def create(self, name: str, marker: Marker) -> None:
        """It starts out with the shared database's locale, access and settings."""
        options = self.locale(self.shared)
        self.server.run(f"CREATE DATABASE {quoted(name)} TEMPLATE template0 {options}")
        self.mark(name, marker)
        properties.copy_access(self.server, self.shared, name)
        properties.copy_settings(self.server, self.shared, name)

    def copy(self, source: str, target: str, marker: Marker) -> None:
        if marker["role"] != "shared":
            self._from_template(source, target, marker, access_like=self.shared)
            return
        # A shared database must never be seen without its marker.
        draft = self.new_name("draft")
        self._from_template(source, draft, {"role": "unfinished"}, access_like=self.shared)
        with self.server.transaction():
            self._rename(draft, target)
            self.mark(target, markers.settled(marker))

    def _from_template(self, source: str, target: str, marker: Marker, access_like: str) -> None:
        marking = self.marking(target, marker, self._comment(source))
        self.server.run(f"CREATE DATABASE {quoted(target)} TEMPLATE {quoted(source)}")
        self.server.run(marking)
        properties.copy_settings(self.server, source, target)
        properties.copy_access(self.server, source, target)
        properties.copy_access(self.server, access_like, target)

    def copy_live(self, source: str, target: str, marker: Marker) -> None:
        """A template must be this user's own, and have no connections. Else it takes a dump."""
        if self.is_free_to_copy(source):
            with suppress(psycopg.errors.InsufficientPrivilege, psycopg.errors.ObjectInUse):
                self.copy(source, target, marker)
                return
        from heal_check.stores.engines.postgres import psql  # Slow to import, and seldom needed.

        self.server.run(
            f"CREATE DATABASE {quoted(target)} TEMPLATE template0 {self.locale(source)}"
        )
        self.mark(target, marker)
        psql.copy(self.server, source, target)

    def overwrite_saved(self, source: str, target: str, keep: str) -> None:
        """It is renamed, not overwritten, so nothing that is written to it can be lost."""
        self.overwrite(source, target)

    def overwrite(self, source: str, target: str) -> None:
        self.replace(source, target, self.new_name("undo"), self.marker(target) or {})

    def replace(self, source: str, target: str, keep: str, marker: Marker) -> None:
        if users := self._connected_users(target, _SECONDS_BEFORE_A_REFUSAL):
            raise Unreachable(
                f"{target} has open connections (from {', '.join(users)}), so it was left as it "
                "is. Close them, then reset again."
            )
        if (self.marker(source) or {}).get("role") == "undo":
            incoming = source
        else:
            incoming = self.new_name("draft")
            self._from_template(source, incoming, {"role": "unfinished"}, access_like=target)
            properties.copy_connection_limit(self.server, target, incoming)
        marking = self.marking(target, marker)
        with self.server.transaction():
            self._rename(target, keep)
            self.mark(keep, {"role": "undo"})
            self._rename(incoming, target)
            self.server.run(marking)

    def _rename(self, name: str, new_name: str) -> None:
        self.server.run(f"ALTER DATABASE {quoted(name)} RENAME TO {quoted(new_name)}")

    def drop(self, name: str) -> None:
        self.server.run(f"DROP DATABASE IF EXISTS {quoted(name)} WITH (FORCE)")

    def _connected_users(self, name: str, patience: float = _SECONDS_TO_DISCONNECT) -> list[str]:
        """Who is connected, once connections that are just closing have had their time.

        heal's own are known to be closing, however long a busy server takes over that.
        """
        query = f"""SELECT usename::text, pid FROM pg_stat_activity
            WHERE datname::text = {literal(name)} AND usename IS NOT NULL"""
        started = time.monotonic()
        while connected := self.server.run(query):
            has_own = any(pid in self.server.processes for _, pid in connected)
            limit = _SECONDS_FOR_OWN_CONNECTIONS if has_own else patience
            if time.monotonic() - started > limit:
                break
            time.sleep(0.01)
        return sorted({user for user, _ in connected})

    def is_free_to_copy(self, name: str) -> bool:
        return not self._connected_users(name)

    def visits(self, name: str) -> object:
        """The number of sessions that were not heal's."""
        if self.server.admin().info.server_version < _FIRST_VERSION_THAT_COUNTS_SESSIONS:
            return None
        self._connected_users(name)  # A session is counted when it ends, at the latest.
        query = f"SELECT sessions FROM pg_stat_database WHERE datname::text = {literal(name)}"
        sessions = self.server.value(query)
        if sessions is None:
            return "absent"
        return sessions - self.server.sessions[name]

    def noting_setup(self, name: str, setup_text: str) -> AbstractContextManager[None]:
        return self._roles.noting(name, setup_text)

    def has_server_objects_from_setup(self) -> bool:
        return bool(self._roles.made_by_setup())

    @contextmanager
    def making_way_for_setup(self, name: str, setup_text: str) -> Iterator[None]:
        with self._roles.noting(name, setup_text), self._roles.set_aside(name):
            yield

    def recover(self) -> None:
        self._roles.recover()
