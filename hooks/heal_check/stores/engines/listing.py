"""A reader for stores that can only list their contents: keys, objects and messages."""

from __future__ import annotations

import marshal
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from typing import Any

from heal_check import text
from heal_check.stores.reading import Row, Table

Item = Mapping[str, Any]
Lister = Callable[[], Iterable[Item]]


class Listing:
    def __init__(
        self,
        tables: Mapping[str, tuple[Table, Lister]],
        settings: Callable[[], dict[str, str]] = dict,
    ) -> None:
        self._tables = tables
        self._settings = settings

    def tables(self) -> dict[str, Table]:
        return {name: table for name, (table, _) in self._tables.items()}

    def schema(self) -> dict[str, str]:
        return self._settings()

    def counters(self) -> dict[str, str]:
        return {}

    def stamp(self, name: str) -> None:
        return None

    def digest(self, name: str, columns: Sequence[str]) -> tuple[int, str]:
        count = 0
        total = 0
        for item in self._items(name):
            count += 1
            total += int(_hash(item, columns), 16)
        return count, str(total)

    def rows(self, name: str, table: Table) -> Iterator[Row]:
        unsorted = (
            (
                _hash(item, table.key),
                _hash(item, table.columns),
                marshal.dumps([item[column] for column in table.columns]),
            )
            for item in self._items(name)
        )
        # A database with no name is a temporary file, so the sort needs little memory.
        with closing(sqlite3.connect("")) as sorter:
            sorter.execute("CREATE TABLE items (key, digest, item)")
            sorter.executemany("INSERT INTO items VALUES (?, ?, ?)", unsorted)
            for key, digest, values in sorter.execute("SELECT * FROM items ORDER BY key, digest"):
                yield key, digest, marshal.loads(values)

    def _items(self, name: str) -> Iterable[Item]:
        _, lister = self._tables[name]
        return lister()


def _hash(item: Item, columns: Sequence[str]) -> str:
    return text.digest(*(repr(item[column]) for column in columns))
