"""Fingerprints a MySQL or MariaDB database on the server."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from pymysql.cursors import SSCursor

from heal_check.stores.engine import Row, Table

MARKER = "_heal_check"
_COUNTER = r"(?m)^(\).*?) AUTO_INCREMENT=(\d+)"
_OBJECTS = """
SELECT IF(table_type = 'VIEW', 'view', 'table'), table_name, 0 FROM information_schema.tables
    WHERE table_schema = database()
UNION ALL SELECT lower(routine_type), routine_name, 0 FROM information_schema.routines WHERE routine_schema = database()
UNION ALL SELECT 'trigger', trigger_name, action_order FROM information_schema.triggers
    WHERE trigger_schema = database()
ORDER BY 3"""
_COLUMNS = """SELECT table_name, column_name, data_type, column_key = 'PRI' FROM information_schema.columns
WHERE table_schema = database() AND coalesce(generation_expression, '') = '' ORDER BY ordinal_position"""


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def run(connection: Any, statement: str, *values: object) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(statement, values or None)
        return list(cursor.fetchall())


class Reader:
    def __init__(self, connection: Any) -> None:
        self._connection = connection

    @cached_property
    def _created(self) -> dict[tuple[str, str], str]:
        """SHOW CREATE, since MySQL's information_schema keeps an old counter for a day."""
        found = {}
        for kind, name, _ in run(self._connection, _OBJECTS):
            if name != MARKER:
                found[kind, name] = run(self._connection, f"SHOW CREATE {kind} {quoted(name)}")[0][
                    1 if kind in ("table", "view") else 2
                ]
        return found

    @cached_property
    def _columns(self) -> dict[str, dict[str, tuple[str, bool]]]:
        """Generated columns are left out: they follow from the others, and cannot be copied."""
        found: dict[str, dict[str, tuple[str, bool]]] = {
            name: {} for kind, name in self._created if kind == "table"
        }
        for table, column, kind, is_key in run(self._connection, _COLUMNS):
            found.get(table, {})[column] = kind, is_key
        return found

    def definitions(self) -> dict[tuple[str, str], str]:
        """Statements that make each object again in another database: with no counter, owner or database name."""
        (database,) = run(self._connection, "SELECT database()")[0]
        own_name = rf"(?<![\w`])(?:{re.escape(quoted(database))}|{re.escape(database)})\."
        # MySQL spells out the character set of a copied column, though its collation already implies it.
        incidental = rf"DEFINER=`[^`]*`@`[^`]*` |{own_name}|CHARACTER SET \w+ (?=COLLATE )"
        return {
            key: re.sub(_COUNTER, r"\1", re.sub(incidental, "", sql))
            for key, sql in self._created.items()
        }

    def tables(self) -> dict[str, Table]:
        return {
            name: Table(list(columns), [c for c in columns if columns[c][1]])
            for name, columns in self._columns.items()
        }

    def schema(self) -> dict[str, str]:
        return {
            f"{kind} {name}": statement for (kind, name), statement in self.definitions().items()
        }

    def counters(self) -> dict[str, str]:
        counted = (
            (name, sql)
            for (kind, name), sql in self._created.items()
            if kind == "table" and "AUTO_INCREMENT" in sql
        )
        return {
            name: match[2] if (match := re.search(_COUNTER, sql)) else "1" for name, sql in counted
        }

    def _hash(self, name: str, columns: Sequence[str]) -> str:
        """QUOTE tells NULL from any text. A FLOAT as text loses digits, and MySQL 9 has no MD5 or SHA1."""
        values = (
            f"CAST({quoted(c)} AS DOUBLE)" if self._columns[name][c][0] == "float" else quoted(c)
            for c in columns
        )
        return f"LEFT(SHA2(CONCAT_WS(',', ''{''.join(f', QUOTE(CAST({value} AS BINARY))' for value in values)}), 256), 15)"

    def digest(self, name: str, columns: Sequence[str]) -> tuple[int, str]:
        query = f"SELECT COUNT(*), SUM(CAST(CONV({self._hash(name, columns)}, 16, 10) AS UNSIGNED)) FROM {quoted(name)}"
        count, total = run(self._connection, query)[0]
        return count, str(total or 0)

    def stamp(self, name: str) -> None:
        return None

    def rows(self, name: str, table: Table) -> Iterator[Row]:
        values = "".join(f", {quoted(column)}" for column in table.columns)
        with self._connection.cursor(SSCursor) as cursor:
            cursor.execute(
                f"SELECT {self._hash(name, table.key)}, {self._hash(name, table.columns)}{values} FROM "
                f"{quoted(name)} ORDER BY 1"
            )
            yield from ((row[0], row[1], row[2:]) for row in cursor)
