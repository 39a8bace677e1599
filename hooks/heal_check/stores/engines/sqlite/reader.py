"""Fingerprints a SQLite database."""

import marshal
import sqlite3
from collections.abc import Iterator, Sequence
from hashlib import blake2b
from typing import Any

from heal_check.stores.engines.sqlite.connections import any_text, pragma
from heal_check.stores.reading import Row, Table

MARKER_VIEW = "_heal_check_marker"
_MOST_FUNCTION_ARGUMENTS = 100
# The last version that writes equal values alike, whichever objects hold them.
_MARSHAL_VERSION = 2


class SqliteReader:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        connection.create_function("heal_hash", -1, _hash, deterministic=True)
        # Of SQLite's own tables, a dump shows the statistics. The counters are read apart.
        self._objects = connection.execute(
            """SELECT type, name, sql FROM sqlite_master
            WHERE (name NOT GLOB 'sqlite_*' OR name GLOB 'sqlite_stat*') AND name != ?""",
            [MARKER_VIEW],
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
        if version := pragma(self._connection, "user_version"):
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
            self._connection.text_factory = any_text
            return _sum_of_hashes(self._connection.execute(query))
        finally:
            self._connection.text_factory = any_text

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
