"""Fingerprints a PostgreSQL database on the server."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Protocol

from heal_check.stores.engines.postgres import catalog
from heal_check.stores.engines.postgres.connections import Connection, literal, quoted
from heal_check.stores.reading import Row, Table

ROWS_PER_FETCH = 5000
_QUERIES_PER_UNION = 100
_LARGE_OBJECTS = "large objects"
# JSON shows a reference to another object as its number in quotes.
_REFERENCE = r'"(\d{4,})"'

# A row's text depends on these settings. With row security off, a policy that hides rows is an
# error and not an empty table.
_PINNED_SETTINGS = """
SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO, YMD'; SET LOCAL IntervalStyle = 'postgres';
SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = 'hex'; SET LOCAL search_path = public;
SET LOCAL quote_all_identifiers = off; SET LOCAL standard_conforming_strings = on;
SET LOCAL row_security = off; SET LOCAL statement_timeout = 0; SET LOCAL jit = off"""

_TABLES = f"""SELECT nspname, relname,
    array(SELECT attname::text FROM pg_attribute
        WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum),
    array(SELECT attname::text FROM pg_index
        JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY(indkey)
        WHERE indrelid = c.oid AND indisprimary ORDER BY attnum)
FROM {catalog.RELATIONS} WHERE relkind = 'r' OR (relkind = 'm' AND relispopulated)"""

_SEQUENCES = f"""SELECT nspname, relname,
    (SELECT refobjid::regclass::text FROM pg_depend WHERE objid = c.oid
        AND classid = 'pg_class'::regclass AND refclassid = classid AND deptype IN ('a', 'i')
        LIMIT 1)
FROM {catalog.RELATIONS} WHERE relkind = 'S'"""

# In pieces, since one value cannot be larger than 1 GB.
_LARGE_OBJECT_ROWS = """(SELECT oid, lomowner::regrole AS owner, lomacl AS privileges,
    (WITH RECURSIVE pieces (number, digest, is_last) AS (
        SELECT 0::bigint, ''::bytea, false
        UNION ALL SELECT number + 1, sha256(digest || piece), piece = ''
        FROM pieces, lo_get(m.oid, number * 8000000, 8000000) piece WHERE NOT is_last)
    SELECT encode(digest, 'hex') FROM pieces WHERE is_last) AS content
FROM pg_largeobject_metadata m)"""


class Session(Protocol):
    """A way to query a database from inside one transaction."""

    @property
    def server_version(self) -> int: ...

    def run(self, statements: str) -> None: ...

    def fetch(self, query: str) -> Sequence[Sequence[Any]]: ...

    def stream(self, query: str) -> Iterator[Sequence[Any]]:
        """The rows, without holding them all in memory."""


def client_encoding(server_encoding: str | None) -> str:
    """A SQL_ASCII database may hold any bytes. Every byte is valid in LATIN1, and not in UTF8."""
    if server_encoding == "SQL_ASCII":
        return "LATIN1"
    return "UTF8"


class ConnectionSession:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.server_version = connection.info.server_version
        encoding = client_encoding(connection.info.parameter_status("server_encoding"))
        self.run(f"SET client_encoding = {encoding}")

    def run(self, statements: str) -> None:
        self._connection.execute(statements)

    def fetch(self, query: str) -> Sequence[Sequence[Any]]:
        return self._connection.execute(query).fetchall()

    def stream(self, query: str) -> Iterator[Sequence[Any]]:
        with self._connection.cursor("rows") as cursor:
            cursor.itersize = ROWS_PER_FETCH
            yield from cursor.execute(query)


class _Source(NamedTuple):
    sql: str
    """What follows FROM."""
    table: Table


class PostgresReader:
    def __init__(self, session: Session) -> None:
        self._session = session
        session.run(_PINNED_SETTINGS)

    @cached_property
    def _sources(self) -> dict[str, _Source]:
        large_objects = Table(["oid", "owner", "privileges", "content"], ["oid"])
        found = {_LARGE_OBJECTS: _Source(_LARGE_OBJECT_ROWS, large_objects)}
        for schema, name, columns, key in self._session.fetch(_TABLES):
            found[_shown(schema, name)] = _Source(
                f"ONLY {quoted(schema, name)}", Table(columns, key)
            )
        return found

    def tables(self) -> dict[str, Table]:
        return {name: source.table for name, source in self._sources.items()}

    def schema(self) -> dict[str, str]:
        found = {}
        query = catalog.definitions(self._session.server_version)
        for name, facts, expressions in self._session.fetch(query):
            facts = re.sub(_REFERENCE, self._referred_to, facts or "")
            found[name] = facts + catalog.BEFORE_EXPRESSIONS + (expressions or "")
        return found

    def _referred_to(self, reference: re.Match[str]) -> str:
        return self._names_by_oid.get(reference[1], reference[0])

    @cached_property
    def _names_by_oid(self) -> dict[str, str]:
        query = catalog.names_by_oid(self._session.server_version)
        return {row[0]: row[1] for row in self._session.fetch(query)}

    def counters(self) -> dict[str, str]:
        """From each sequence itself, since pg_sequences has NULL after `setval(..., false)`."""
        queries = []
        for schema, name, table in self._session.fetch(_SEQUENCES):
            label = f"{table} ({name})" if table else _shown(schema, name)
            position = "last_value || CASE WHEN is_called THEN '' ELSE ' (unused)' END"
            queries.append(f"SELECT {literal(label)}, {position} FROM {quoted(schema, name)}")
        return self._pairs(queries)

    def digest(self, name: str, columns: Sequence[str]) -> tuple[int, str]:
        query = f"SELECT count(*), sum({_hash(columns)})::text FROM {self._sources[name].sql} t"
        count, total = self._session.fetch(query)[0]
        return count, total or "0"

    def stamp(self, name: str) -> str | None:
        return self._stamps.get(name)

    @cached_property
    def _stamps(self) -> dict[str, str]:
        """A write gives a row a newer transaction id or removes it. A template keeps those ids."""
        stamp = "count(*) || ':' || coalesce(sum(age(xmin) - (SELECT age('3'::xid))), 0)"
        queries = [
            f"SELECT {literal(name)}, {stamp} FROM {source.sql}"
            for name, source in self._sources.items()
            if source.sql != _LARGE_OBJECT_ROWS
        ]
        return self._pairs(queries)

    def rows(self, name: str, table: Table) -> Iterator[Row]:
        values = ", ".join(f"left({quoted('t', column)}::text, 80)" for column in table.columns)
        query = f"""SELECT {_hash(table.key)}::text COLLATE "C", {_hash(table.columns)}::text,
            ARRAY[{values}]::text[] FROM {self._sources[name].sql} t ORDER BY 1"""
        for row in self._session.stream(query):
            yield row[0], row[1], row[2]

    def _pairs(self, queries: Sequence[str]) -> dict[str, str]:
        """The results of queries that each give a name and a value, in few round trips."""
        found = {}
        for start in range(0, len(queries), _QUERIES_PER_UNION):
            union = " UNION ALL ".join(queries[start : start + _QUERIES_PER_UNION])
            for name, value in self._session.fetch(union):
                found[name] = value
        return found


def _shown(schema: str, name: str) -> str:
    return name if schema == "public" else f"{schema}.{name}"


def _hash(columns: Sequence[str]) -> str:
    """Of `row(t.a, ...)`, since `t::text` would be one column if a column is named t."""
    fields = ", ".join(quoted("t", column) for column in columns)
    return f'hashtextextended(row({fields})::text COLLATE "C", 0)'
