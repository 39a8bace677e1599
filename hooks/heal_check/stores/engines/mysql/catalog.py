"""What one database holds: its options, objects, columns and counters."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from heal_check.stores.engines.mysql import definitions, own_name, table_text
from heal_check.stores.engines.mysql.definitions import Definition, Key
from heal_check.stores.engines.mysql.session import Session, quoted

# Such a table is a window on other tables or files. Filling or emptying it would change those.
_WINDOW_ENGINES = ("MRG_MYISAM", "FEDERATED", "CONNECT", "SPIDER", "SPHINX", "OQGRAPH")
_PERIOD_EXPRESSIONS = ("ROW START", "ROW END")
_OPTIONS = {
    "default_collation_name": "COLLATE",
    "default_encryption": "ENCRYPTION",
    "schema_comment": "COMMENT",
}

Digests = dict[str, tuple[int, str]]
"""For each table whose rows have been read, their number and the sum of their hashes."""


class Column(NamedTuple):
    type: str
    is_key: bool = False


class Rows(NamedTuple):
    """Where a table's rows are."""

    columns: dict[str, Column]
    """Without generated ones, which follow from the others and cannot be written."""
    is_versioned: bool
    has_period: bool
    """Whether `columns` say when each row was current, so that past rows can be copied too."""
    can_be_emptied: bool
    """DELETE only adds to a versioned table's history, and an ARCHIVE table has no DELETE."""


def database_options(session: Session, database: str) -> dict[str, str]:
    """By their keywords in CREATE DATABASE. A missing database has none."""
    query = "SELECT * FROM information_schema.schemata WHERE schema_name = %s"
    return {
        keyword: row[column]
        for row in session.records(query, database)
        if row["schema_name"].lower() == database.lower()
        for column, keyword in _OPTIONS.items()
        if column in row
    }


class Catalog:
    """Each part is read once, when it is first asked for."""

    def __init__(self, session: Session, name: str, digests: Digests, *, is_scratch: bool) -> None:
        self.session = session
        self.name = name
        self.digests = digests
        self.is_scratch = is_scratch

    def again(self) -> Catalog:
        return Catalog(self.session, self.name, self.digests, is_scratch=self.is_scratch)

    @cached_property
    def options(self) -> dict[str, str]:
        return database_options(self.session, self.name)

    @cached_property
    def _tables(self) -> list[dict[str, Any]]:
        return self.session.records(
            "SELECT table_name, table_type, engine FROM information_schema.tables "
            "WHERE table_schema = database()"
        )

    @cached_property
    def _columns(self) -> list[dict[str, Any]]:
        return self.session.records(
            "SELECT table_name, column_name, data_type, column_key, generation_expression "
            "FROM information_schema.columns WHERE table_schema = database() "
            "ORDER BY ordinal_position"
        )

    @cached_property
    def _column_names(self) -> set[str]:
        return {column["column_name"].lower() for column in self._columns}

    @cached_property
    def _printed(self) -> dict[Key, Definition]:
        return definitions.read(self.session, self._tables)

    def definitions(self, target: str) -> dict[Key, Definition]:
        """As they would stand in the database `target`, less the tables' counters."""
        found = {}
        for key, definition in self._printed.items():
            statement = definition.statement
            if key.kind == "table":
                statement, _ = table_text.split_counter(statement)
            if self.is_scratch:
                statement = own_name.in_scratch_copy(statement, self.name, target)
            elif self.name != target:
                statement = own_name.in_copy(
                    statement, definition.sql_mode, self.name, target, self._column_names
                )
            found[key] = replace(definition, statement=statement)
        return found

    def comparable(self, target: str) -> dict[Key, Definition]:
        """Equal for equal objects, whichever databases they are in."""
        found = self.definitions(target)
        for key, definition in found.items():
            if key.kind == "view":
                statement = own_name.left_out(definition.statement, target, self._column_names)
                found[key] = replace(definition, statement=statement)
        return found

    @cached_property
    def counters(self) -> dict[Key, str]:
        """From SHOW CREATE, since MySQL's information_schema keeps an old value for a day."""
        found = {}
        for key, definition in self._printed.items():
            if key.kind == "table":
                _, counter = table_text.split_counter(definition.statement)
                if counter:
                    found[key] = counter
            elif key.kind == "sequence":
                query = f"SELECT next_not_cached_value, cycle_count FROM {quoted(key.name)}"
                ((value, cycles),) = self.session.run(query)
                found[key] = f"{value} in cycle {cycles}" if cycles else str(value)
        return found

    @cached_property
    def rows(self) -> dict[str, Rows]:
        """For each table that has rows of its own."""
        columns: dict[str, list[dict[str, Any]]] = {}
        for column in self._columns:
            columns.setdefault(column["table_name"], []).append(column)
        return {
            table["table_name"]: self._rows_of(table, columns.get(table["table_name"], []))
            for table in self._tables
            if Key("table", table["table_name"]) in self._printed
            and str(table["engine"]).upper() not in _WINDOW_ENGINES
        }

    def _rows_of(self, table: dict[str, Any], columns: list[dict[str, Any]]) -> Rows:
        stored = {
            column["column_name"]: Column(column["data_type"], column["column_key"] == "PRI")
            for column in columns
            if not column["generation_expression"]
        }
        is_versioned = table["table_type"] == "SYSTEM VERSIONED"
        period = {}
        if is_versioned and self.session.can_insert_history:
            period = _period(columns)
        can_be_emptied = not is_versioned and table["engine"] != "ARCHIVE"
        return Rows(stored | period, is_versioned, bool(period), can_be_emptied)


def _period(columns: list[dict[str, Any]]) -> dict[str, Column]:
    """The columns that date a versioned row. Transaction ids in their place cannot be written."""
    declared = {
        column["column_name"]: column["data_type"]
        for column in columns
        if column["generation_expression"] in _PERIOD_EXPRESSIONS
    }
    types = declared or {"row_start": "timestamp", "row_end": "timestamp"}
    return {name: Column(kind) for name, kind in types.items() if kind == "timestamp"}
