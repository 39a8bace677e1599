"""Makes one database equal to another, touching only the objects and tables that differ."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import get_args

import pymysql

from heal_check.stores.engines import messages
from heal_check.stores.engines.mysql import making, table_text
from heal_check.stores.engines.mysql.catalog import Catalog
from heal_check.stores.engines.mysql.definitions import Key, Kind
from heal_check.stores.engines.mysql.reader import Reader
from heal_check.stores.engines.mysql.session import quoted
from heal_check.stores.errors import NotBegun, WrittenMeanwhile

_KINDS_IN_ORDER = get_args(Kind)
_LOCK_TIMEOUT = 1205
_CLIENT_ERRORS = range(2000, 3000)


class Overwrite:
    """The rows of the tables that stay change in one transaction. A change of schema cannot."""

    def __init__(self, source: Catalog, target: Catalog) -> None:
        self._source = source
        self._target = target
        self._session = target.session
        self._rejected: dict[Key, str] = {}
        self._dropped: set[Key] = set()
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

    def run(self, saved: Catalog | None = None) -> list[str]:
        """Returns what the server would not make again, such as a view that has lost its table.

        With `saved`, it raises `WrittenMeanwhile` rather than remove anything which that lacks.
        """
        doomed = self._in_order(self._redone & self._present.keys())[::-1]
        redone_tables = {key.name for key in self._redone if key.kind == "table"}
        changing = redone_tables | set(self._refilled)
        locked = [name for name in self._target.rows if name in changing]
        emptied = [name for name in self._refilled if name not in redone_tables]
        with self._locking(locked, emptied):
            if saved:
                self._require_saved(saved, doomed, locked)
            for name in changing:
                self._target.digests.pop(name, None)
            self._remove_rows(doomed, locked, emptied)
        for key in doomed:
            self._drop(key)
        for keyword, value in self._source.options.items():
            if self._target.options.get(keyword) != value:
                making.set_option(self._session, keyword, value)

        missing = self._in_order(self._redone & self._wanted.keys())
        self._make([key for key in missing if key.kind in ("sequence", "table")])
        self._session.run("BEGIN")
        self._copy_rows([name for name in self._refilled if name in redone_tables])
        self._session.run("COMMIT")
        self._copy_counters()
        self._make([key for key in missing if key.kind not in ("sequence", "table")])
        return [f"{key} ({reason})" for key, reason in self._rejected.items()]

    @contextmanager
    def _locking(self, tables: list[str], emptied: list[str]) -> Iterator[None]:
        """Keep others out of the tables. An open transaction is met before anything has changed."""
        if not tables:
            yield
            return
        locks = [f"{quoted(name)} WRITE" for name in tables]
        locks += [f"{quoted(self._source.name)}.{quoted(name)} READ" for name in emptied]
        # MariaDB opens a table's sequences for any insert.
        statements = [self._present[Key("table", name)].statement for name in emptied]
        sequences = {name for each in statements for name in table_text.sequences(each)}
        locks += [f"{name} WRITE" for name in sorted(sequences)]
        # BEGIN would give the locks up. After an error, closing the connection does.
        self._session.set({"autocommit": 0})
        try:
            self._session.run(f"LOCK TABLES {', '.join(locks)}")
        except pymysql.OperationalError as error:
            if error.args[0] != _LOCK_TIMEOUT:
                raise
            raise NotBegun(messages.transaction_is_open(self._target.name)) from None
        yield
        self._session.run("UNLOCK TABLES")
        self._session.set({"autocommit": 1})

    def _require_saved(self, saved: Catalog, doomed: list[Key], tables: list[str]) -> None:
        definitions = saved.comparable(self._target.name)
        for key in doomed:
            if definitions.get(key) != self._present[key]:
                raise WrittenMeanwhile(f"{key} changed after it was saved.")
        for name in tables:
            self._target.digests.pop(name, None)  # That one was read before the lock.
            if name not in saved.rows or not _have_equal_rows(saved, self._target, name):
                raise WrittenMeanwhile(f"{name} was written to after it was saved.")

    def _remove_rows(self, doomed: list[Key], locked: list[str], emptied: list[str]) -> None:
        """Every step that takes rows away, with the views and triggers that must go first."""
        for key in doomed:
            if key.kind == "view":
                # A connection that holds table locks may not drop a view.
                view = f"{quoted(self._target.name)}.{quoted(key.name)}"
                self._source.session.run(f"DROP VIEW IF EXISTS {view}")
            elif key.kind == "trigger" and self._present[key].table in locked:
                self._drop(key)
        for name in emptied:
            self._session.run(f"DELETE FROM {quoted(name)}")
        self._copy_rows(emptied)
        self._session.run("COMMIT")
        for name in locked:
            if name not in emptied:
                self._drop(Key("table", name))

    def _drop(self, key: Key) -> None:
        if key not in self._dropped:
            self._session.run(f"DROP {key.kind} IF EXISTS {quoted(key.name)}")
            self._dropped.add(key)

    def _has_other_rows(self, name: str) -> bool:
        if Key("table", name) in self._redone:
            return True
        return not _have_equal_rows(self._source, self._target, name)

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

    def _copy_rows(self, tables: list[str]) -> None:
        if any(self._source.rows[name].has_period for name in tables):
            self._session.allow_history()
        for name in tables:
            if Key("table", name) in self._rejected:
                continue
            rows = self._source.rows[name]
            columns = ", ".join(map(quoted, rows.columns))
            origin = f"{quoted(self._source.name)}.{quoted(name)}"
            if rows.has_period:
                origin += " FOR SYSTEM_TIME ALL"
            self._session.run(
                f"INSERT INTO {quoted(name)} ({columns}) SELECT {columns} FROM {origin}"
            )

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


def _have_equal_rows(first: Catalog, second: Catalog, table: str) -> bool:
    columns = list(first.rows[table].columns)
    digests = [Reader(each, second.name).digest(table, columns) for each in (first, second)]
    return digests[0] == digests[1]
