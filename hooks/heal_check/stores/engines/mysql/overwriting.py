"""Makes one database equal to another, touching only the objects and tables that differ."""

from __future__ import annotations

from typing import get_args

import pymysql

from heal_check.stores.engines.mysql import making
from heal_check.stores.engines.mysql.catalog import Catalog
from heal_check.stores.engines.mysql.definitions import Key, Kind
from heal_check.stores.engines.mysql.reader import Reader
from heal_check.stores.engines.mysql.session import quoted

_KINDS_IN_ORDER = get_args(Kind)
_LOCK_TIMEOUT = 1205
_CLIENT_ERRORS = range(2000, 3000)


class Overwrite:
    """All rows change in one transaction. A change of schema cannot be part of one in MySQL."""

    def __init__(self, source: Catalog, target: Catalog) -> None:
        self._source = source
        self._target = target
        self._session = target.session
        self._rejected: dict[Key, str] = {}
        self._wanted = source.definitions(target.name)
        self._present = target.comparable(target.name)
        comparable = source.comparable(target.name)
        self._redone = {
            key
            for key in self._present | comparable
            if self._present.get(key) != comparable.get(key)
        }
        self._refilled = [name for name in source.rows if self._has_other_rows(name)]
        for name in self._refilled:
            if not source.rows[name].can_be_emptied:
                self._redone.add(Key("table", name))
        self._redone |= self._triggers_in_the_way() | self._views_in_the_way()

    def run(self) -> list[str]:
        """Returns what the server would not make again, such as a view that has lost its table."""
        changing = {key.name for key in self._redone} | set(self._refilled)
        self._wait_for_transactions(changing)
        for name in changing:
            self._target.digests.pop(name, None)
        for key in reversed(self._in_order(self._redone & self._present.keys())):
            self._session.run(f"DROP {key.kind} IF EXISTS {quoted(key.name)}")
        for keyword, value in self._source.options.items():
            if self._target.options.get(keyword) != value:
                making.set_option(self._session, keyword, value)

        missing = self._in_order(self._redone & self._wanted.keys())
        self._make([key for key in missing if key.kind in ("sequence", "table")])
        self._copy_rows()
        self._copy_counters()
        self._make([key for key in missing if key.kind not in ("sequence", "table")])
        return [f"{key} ({reason})" for key, reason in self._rejected.items()]

    def _has_other_rows(self, name: str) -> bool:
        if Key("table", name) in self._redone:
            return True
        columns = list(self._source.rows[name].columns)
        old = Reader(self._target, self._target.name).digest(name, columns)
        return old != Reader(self._source, self._target.name).digest(name, columns)

    def _views_in_the_way(self) -> set[Key]:
        """A kill must not leave a view without what it stands on, since that cannot be saved."""
        dropped = self._redone & self._present.keys()
        if all(key.kind in ("trigger", "event") for key in dropped):
            return set()
        return {key for key in self._present if key.kind == "view"}

    def _triggers_in_the_way(self) -> set[Key]:
        """Triggers would fire on copied rows, and those of a table fire in the order made."""
        triggers = [
            (key, definition.table)
            for key, definition in (*self._present.items(), *self._wanted.items())
            if key.kind == "trigger"
        ]
        tables = {table for key, table in triggers if key in self._redone}
        tables.update(self._refilled)
        return {key for key, table in triggers if table in tables}

    def _in_order(self, keys: set[Key]) -> list[Key]:
        """Each after those that it may depend on."""
        definitions = self._present | self._wanted
        return sorted(
            keys, key=lambda key: (_KINDS_IN_ORDER.index(key.kind), definitions[key].position, key)
        )

    def _wait_for_transactions(self, names: set[str]) -> None:
        """Meet another connection's open transaction now, before anything has changed."""
        tables = [name for name in self._target.rows if name in names]
        if tables:
            locks = ", ".join(f"{quoted(name)} WRITE" for name in tables)
            self._session.run(f"LOCK TABLES {locks}")
            self._session.run("UNLOCK TABLES")

    def _make(self, keys: list[Key]) -> None:
        """Views stand on other views, so those that fail are tried again while any succeeds."""
        while keys:
            for key in keys:
                self._make_one(key)
            failed = [key for key in keys if key in self._rejected and key.kind == "view"]
            if failed == keys:
                return
            keys = failed

    def _make_one(self, key: Key) -> None:
        definition = self._wanted[key]
        if not definition.statement:
            self._rejected[key] = "this user may not read it"
            return
        self._rejected.pop(key, None)
        try:
            if key.kind == "table":
                making.make_table(self._session, key.name, definition.statement, self._source.name)
            else:
                making.make(self._session, definition, self._source.options["COLLATE"])
        except pymysql.DatabaseError as error:
            code, reason = error.args
            if code == _LOCK_TIMEOUT or code in _CLIENT_ERRORS:
                raise
            self._rejected[key] = reason

    def _copy_rows(self) -> None:
        if any(self._source.rows[name].has_period for name in self._refilled):
            self._session.allow_history()
        self._session.run("BEGIN")
        for name in self._refilled:
            if Key("table", name) in self._rejected:
                continue
            if Key("table", name) not in self._redone:
                self._session.run(f"DELETE FROM {quoted(name)}")
            rows = self._source.rows[name]
            columns = ", ".join(map(quoted, rows.columns))
            origin = f"{quoted(self._source.name)}.{quoted(name)}"
            if rows.has_period:
                origin += " FOR SYSTEM_TIME ALL"
            self._session.run(
                f"INSERT INTO {quoted(name)} ({columns}) SELECT {columns} FROM {origin}"
            )
        self._session.run("COMMIT")

    def _copy_counters(self) -> None:
        if not self._source.counters:
            return
        present = self._target.again().counters
        for key, value in self._source.counters.items():
            name = quoted(key.name)
            if present.get(key) == value or key in self._rejected:
                continue
            if key.kind == "sequence":
                # A sequence is a table of one row, and an insert replaces that row.
                origin = f"{quoted(self._source.name)}.{name}"
                self._session.run(f"INSERT INTO {name} SELECT * FROM {origin}")
            else:
                self._session.run(f"ALTER TABLE {name} AUTO_INCREMENT = {int(value)}")
