"""PostgreSQL: clones from a template, and a reset that is two renames in one transaction."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg.conninfo import make_conninfo
from psycopg.sql import SQL, Composable, Identifier, Literal

from heal_check.config.schema import Database
from heal_check.errors import Unreachable, UsageError
from heal_check.git.repo import Repo
from heal_check.stores.engine import Engine, Marker, ServerEngine
from heal_check.stores.engines.postgres_reader import Reader
from heal_check.stores.seeds import fresh_tag

_TAG = "heal-check:"
_MAX_NAME = 63
_LIST_SETTINGS = (
    "search_path",
    "temp_tablespaces",
    "session_preload_libraries",
    "local_preload_libraries",
)


def connect(database: Database, repo: Repo) -> Engine:
    engine = Postgres(database, repo)
    if len(engine.shared.encode()) > _MAX_NAME:
        raise UsageError(
            f"databases.{database.name} names a database of more than 63 bytes, which PostgreSQL would cut "
            "short. Use a shorter name."
        )
    return engine if database.mode == "clone" else _for_shared_mode(engine, repo)


def _for_shared_mode(engine: Postgres, repo: Repo) -> Engine:
    try:
        if engine.can_clone:
            return engine
    except psycopg.Error:  # The first real use reports it.
        return engine
    from heal_check.stores.engines.postgres_in_place import InPlace

    return InPlace(engine.database, repo)


class Postgres(ServerEngine):
    """The marker is the last line of the database's comment."""

    errors = (psycopg.Error,)

    def __init__(self, database: Database, repo: Repo) -> None:
        super().__init__(database, repo)
        self._admin: psycopg.Connection[Any] | None = None
        self._own_sessions: dict[str, int] = {}

    def conninfo(self, name: str) -> str:
        """Only what libpq understands. Prisma's `?schema=` and the like are for the application."""
        address, known = (
            self.address,
            {option.keyword.decode() for option in psycopg.pq.Conninfo.get_defaults()},
        )
        query = tuple(pair for pair in address.query if pair[0] in known)
        url = address._replace(scheme="postgresql://", login="", query=query).at(name)
        login = {
            key: value
            for key, value in (("user", address.user), ("password", address.password))
            if value
        }
        return make_conninfo(
            url, connect_timeout=address.options.get("connect_timeout", "5"), **login
        )

    def open(self, name: str) -> psycopg.Connection[Any]:
        connection = psycopg.connect(self.conninfo(name), autocommit=True)
        self._own_sessions[name] = self._own_sessions.get(name, 0) + 1
        connection.execute("SET lock_timeout = '5s'")
        return connection

    def run(self, statement: str, *parts: Composable | str) -> list[tuple[Any, ...]]:
        """On a maintenance database. A plain string among the parts is a name."""
        if self._admin is None or self._admin.closed:
            self._admin = self._maintenance(["postgres", "template1", self.shared])
        composed = SQL(statement).format(
            *(Identifier(part) if isinstance(part, str) else part for part in parts)
        )
        cursor = self._admin.execute(composed)
        return cursor.fetchall() if cursor.description else []

    def _maintenance(self, names: Sequence[str]) -> psycopg.Connection[Any]:
        try:
            return self.open(names[0])
        except psycopg.OperationalError as error:
            if len(names) == 1 or f'database "{names[0]}"' not in str(error):
                raise
        return self._maintenance(names[1:])

    @property
    def can_clone(self) -> bool:
        return bool(
            self.run("SELECT rolcreatedb OR rolsuper FROM pg_roles WHERE rolname = current_user")[
                0
            ][0]
        )

    def listing(self) -> list[str]:
        return [name for (name,) in self.run("SELECT datname::text FROM pg_database")]

    def _comment(self, name: str) -> str:
        rows = self.run(
            "SELECT shobj_description(oid, 'pg_database') FROM pg_database WHERE datname::text = {}",
            Literal(name),
        )
        return str(rows[0][0] or "") if rows else ""

    def marker(self, name: str) -> Marker | None:
        """It holds the database's own name, so a dump of it that is restored under another is not heal's."""
        try:
            found: Marker = json.loads(self._comment(name).rpartition(_TAG)[2])
            return found if found.pop("name") == name else None
        except (ValueError, KeyError, AttributeError, TypeError):
            return None

    def mark(self, name: str, marker: Marker, comment: str | None = None) -> None:
        theirs = re.sub(rf"\n?{_TAG}.*", "", self._comment(name) if comment is None else comment)
        ours = _TAG + json.dumps(marker | {"name": name})
        self.run(
            "COMMENT ON DATABASE {} IS {}", name, Literal(f"{theirs}\n{ours}" if theirs else ours)
        )

    def create(self, name: str, marker: Marker) -> None:
        like = self.run(
            "SELECT pg_encoding_to_char(encoding), datcollate, datctype FROM pg_database WHERE datname::text = {}",
            Literal(self.shared),
        )
        options = (
            SQL("ENCODING {} LC_COLLATE {} LC_CTYPE {}").format(*map(Literal, like[0]))
            if like
            else SQL("")
        )
        self.run("CREATE DATABASE {} TEMPLATE template0 {}", name, options)
        self.mark(name, marker)
        self._carry_over(self.shared, name)

    def copy(self, source: str, target: str, marker: Marker, like: str | None = None) -> None:
        if marker["role"] == "shared":  # It must never be seen without its marker.
            draft = self.scratch(fresh_tag("draft"))
            self.copy(source, draft, {"role": "unfinished"})
            with self._transaction():
                self.run("ALTER DATABASE {} RENAME TO {}", draft, target)
                self.mark(target, {key: value for key, value in marker.items() if key != "pending"})
            return
        self.run("CREATE DATABASE {} TEMPLATE {}", target, source)
        self.mark(target, marker)
        self._carry_over(source, target)
        self._carry_over(like or self.shared, target)

    def overwrite(self, source: str, target: str) -> None:
        self.replace(source, target, self.scratch(fresh_tag("undo")), self.marker(target) or {})

    def replace(self, source: str, target: str, keep: str, marker: Marker) -> None:
        if users := self._lingering(target):
            raise Unreachable(
                f"{target} has open connections (from {users}), so it was left as it is. Close them, then reset again."
            )
        draft, comment = self.scratch(fresh_tag("draft")), self._comment(target)
        self.copy(source, draft, {"role": "unfinished"}, like=target)
        with self._transaction():
            self.run("ALTER DATABASE {} RENAME TO {}", target, keep)
            self.mark(keep, {"role": "undo"})
            self.run("ALTER DATABASE {} RENAME TO {}", draft, target)
            self.mark(target, marker, comment)

    def _lingering(self, name: str) -> str:
        """Who is connected, once connections that are just closing have had their time."""
        users: list[tuple[Any, ...]] = []
        for _ in range(20):
            users = self.run(
                "SELECT DISTINCT usename FROM pg_stat_activity WHERE datname::text = {} AND usename IS NOT NULL",
                Literal(name),
            )
            if not users:
                break
            self.run("SELECT pg_sleep(0.05)")
        return ", ".join(user for (user,) in users)

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        self.run("SELECT 1")
        assert self._admin
        with self._admin.transaction():
            yield

    def _carry_over(self, source: str, target: str) -> None:
        """A template gives a copy neither the owner, nor the grants on the database, nor its settings."""
        where = Literal(source)
        owners = (
            "SELECT datdba::regrole::text, datacl IS NOT NULL FROM pg_database WHERE datname::text = {} AND "
            "pg_has_role(datdba, 'MEMBER')"
        )
        for owner, has_grants in self.run(owners, where):
            self.run("ALTER DATABASE {} OWNER TO {}", target, SQL(owner))
            if has_grants:
                self.run("REVOKE ALL ON DATABASE {} FROM PUBLIC", target)
        grants = (
            "SELECT privilege_type, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END, is_grantable "
            "FROM pg_database, aclexplode(datacl) WHERE datname::text = {}"
        )
        for privilege, grantee, grantable in self.run(grants, where):
            self.run(
                "GRANT {} ON DATABASE {} TO {} {}",
                SQL(privilege),
                target,
                SQL(grantee),
                SQL("WITH GRANT OPTION" * grantable),
            )
        settings = (
            "SELECT nullif(setrole, 0)::regrole::text, unnest(setconfig) FROM pg_db_role_setting "
            "JOIN pg_database ON pg_database.oid = setdatabase WHERE datname::text = {}"
        )
        for role, setting in self.run(settings, where):
            key, _, value = setting.partition("=")
            subject = SQL("ROLE {} IN DATABASE").format(SQL(role)) if role else SQL("DATABASE")
            self.run(
                "ALTER {} {} SET {} TO {}",
                subject,
                target,
                Identifier(*key.split(".")),
                SQL(value) if key in _LIST_SETTINGS and value != '""' else Literal(value),
            )

    def drop(self, name: str) -> None:
        self.run("DROP DATABASE IF EXISTS {} WITH (FORCE)", name)

    def is_free_to_copy(self, name: str) -> bool:
        return not self._lingering(name)

    def visits(self, name: str) -> object:
        """The sessions that were not heal's. Each is counted when it ends, at the latest."""
        if not self._admin or self._admin.info.server_version < 140000:
            return None
        self._lingering(name)
        rows = self.run(
            "SELECT sessions FROM pg_stat_database WHERE datname::text = {}", Literal(name)
        )
        return rows[0][0] - self._own_sessions.get(name, 0) if rows else "absent"

    @contextmanager
    def read(self, name: str) -> Iterator[Any]:
        with self.open(name) as connection:
            yield Reader(connection)
