"""Fingerprints a PostgreSQL database on the server."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import psycopg
from psycopg.sql import SQL, Composable, Identifier, Literal

from heal_check.stores.engine import Row, Table

# A row's text depends on these. With row security off, a policy that hides rows is an error and not an empty table.
_BEGIN = """BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO, YMD'; SET LOCAL IntervalStyle = 'postgres';
SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = 'hex'; SET LOCAL search_path = public;
SET LOCAL row_security = off; SET LOCAL statement_timeout = 0; SET LOCAL jit = off"""
_OURS = "nspname !~ '^pg_' AND nspname <> 'information_schema'"
_RELATIONS = (
    "(SELECT c.*, nspname, c.oid::regclass::text AS name FROM pg_class c JOIN pg_namespace n ON n.oid = "
    f"relnamespace WHERE {_OURS}) c"
)
_TABLES = f"""SELECT nspname, relname,
    array(SELECT attname::text FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0
    AND NOT attisdropped ORDER BY attnum),
    array(SELECT attname::text FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY(indkey)
          WHERE indrelid = c.oid AND indisprimary ORDER BY attnum)
FROM {_RELATIONS} WHERE relkind = 'r' OR (relkind = 'm' AND relispopulated)"""
_SCHEMA = f"""
SELECT 'table ' || name, relrowsecurity::text FROM {_RELATIONS} WHERE relkind IN ('r', 'p', 'f')
UNION ALL SELECT 'column ' || name || '.' || attname,
    concat_ws(' ', format_type(atttypid, atttypmod), attnotnull, attidentity, attgenerated, pg_get_expr(adbin, adrelid))
    FROM {_RELATIONS} JOIN pg_attribute ON attrelid = c.oid LEFT JOIN pg_attrdef ON (adrelid,
    adnum) = (attrelid, attnum)
    WHERE relkind IN ('r', 'p', 'f', 'c') AND attnum > 0 AND NOT attisdropped
UNION ALL SELECT 'index ' || name, pg_get_indexdef(c.oid) || CASE WHEN indisvalid THEN '' ELSE ' INVALID' END
    FROM {_RELATIONS} JOIN pg_index ON indexrelid = c.oid
UNION ALL SELECT 'constraint ' || name || '.' || conname, pg_get_constraintdef(k.oid)
    FROM {_RELATIONS} JOIN pg_constraint k ON conrelid = c.oid
UNION ALL SELECT 'view ' || name, pg_get_viewdef(c.oid) FROM {_RELATIONS} WHERE relkind IN ('v', 'm')
UNION ALL SELECT 'sequence ' || name, '' FROM {_RELATIONS} WHERE relkind = 'S'
UNION ALL SELECT 'trigger ' || name || '.' || tgname, pg_get_triggerdef(t.oid) || tgenabled::text
    FROM {_RELATIONS} JOIN pg_trigger t ON tgrelid = c.oid WHERE NOT tgisinternal
UNION ALL SELECT 'policy ' || name || '.' || polname, concat(pg_get_expr(polqual, polrelid),
    pg_get_expr(polwithcheck, polrelid))
    FROM {_RELATIONS} JOIN pg_policy ON polrelid = c.oid
UNION ALL SELECT 'function ' || p.oid::regprocedure, md5(prosrc)
    FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace WHERE {_OURS}
UNION ALL SELECT 'type ' || enumtypid::regtype, string_agg(enumlabel, ',' ORDER BY enumsortorder)
    FROM pg_enum GROUP BY enumtypid
UNION ALL SELECT 'schema ' || nspname, '' FROM pg_namespace WHERE {_OURS}
UNION ALL SELECT 'extension ' || extname, extversion FROM pg_extension"""
_SEQUENCES = f"""SELECT nspname, relname, (SELECT refobjid::regclass::text FROM pg_depend
    WHERE objid = c.oid AND classid = 'pg_class'::regclass AND refclassid = classid AND deptype IN ('a', 'i') LIMIT 1)
FROM {_RELATIONS} WHERE relkind = 'S'"""


def _shown(schema: str, name: str) -> str:
    return name if schema == "public" else f"{schema}.{name}"


def _hash(columns: Sequence[str]) -> Composable:
    """`row(t.a, ...)`, since `t::text` would be one column if a column is named t."""
    return SQL('hashtextextended(row({})::text COLLATE "C", 0)').format(
        SQL(", ").join(Identifier("t", c) for c in columns)
    )


class Reader:
    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        self._connection = connection
        connection.execute(_BEGIN)

    @cached_property
    def _tables(self) -> dict[str, tuple[Identifier, Table]]:
        rows = self._connection.execute(_TABLES)
        return {
            _shown(schema, name): (Identifier(schema, name), Table(columns, key))
            for schema, name, columns, key in rows
        }

    @cached_property
    def _stamps(self) -> dict[str, str]:
        """Every write gives a row a newer transaction id or removes it, and a template copy keeps those ids."""
        one = SQL(
            "SELECT {}, count(*) || ':' || coalesce(sum(age(xmin) - (SELECT age('3'::xid))), 0) FROM ONLY {}"
        )
        return self._each(
            [one.format(Literal(name), table) for name, (table, _) in self._tables.items()]
        )

    def _each(self, queries: Sequence[Composable]) -> dict[str, str]:
        batches = (
            SQL(" UNION ALL ").join(queries[start : start + 100])
            for start in range(0, len(queries), 100)
        )
        return {name: value for batch in batches for name, value in self._connection.execute(batch)}

    def tables(self) -> dict[str, Table]:
        return {name: table for name, (_, table) in self._tables.items()}

    def schema(self) -> dict[str, str]:
        return dict(self._connection.execute(_SCHEMA).fetchall())

    def counters(self) -> dict[str, str]:
        """From each sequence itself: pg_sequences has NULL after `setval(..., false)`."""
        one = SQL(
            "SELECT {}, last_value || CASE WHEN is_called THEN '' ELSE ' (unused)' END FROM {}"
        )
        found = self._connection.execute(_SEQUENCES).fetchall()
        return self._each(
            [
                one.format(
                    Literal(f"{owner} ({name})" if owner else _shown(schema, name)),
                    Identifier(schema, name),
                )
                for schema, name, owner in found
            ]
        )

    def digest(self, name: str, columns: Sequence[str]) -> tuple[int, str]:
        query = SQL("SELECT count(*), sum({})::text FROM ONLY {} t").format(
            _hash(columns), self._tables[name][0]
        )
        count, total = self._connection.execute(query).fetchall()[0]
        return count, total or "0"

    def stamp(self, name: str) -> str:
        return self._stamps[name]

    def rows(self, name: str, table: Table) -> Iterator[Row]:
        values = SQL(", ").join(
            SQL("left({}::text, 80)").format(Identifier("t", column)) for column in table.columns
        )
        query = SQL(
            'SELECT {}::text COLLATE "C", {}::text, ARRAY[{}]::text[] FROM ONLY {} t ORDER BY 1'
        )
        with self._connection.cursor("rows") as cursor:
            cursor.itersize = 5000
            yield from cursor.execute(
                query.format(_hash(table.key), _hash(table.columns), values, self._tables[name][0])
            )
