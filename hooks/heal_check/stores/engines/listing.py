"""A reader for stores that can only list their contents: keys, objects and messages."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from heal_check import text
from heal_check.stores.engine import Row, Table

Lister = Callable[[], Iterable[Mapping[str, object]]]


class Listing:
    def __init__(self, tables: Mapping[str, tuple[Table, Lister]]) -> None:
        self._tables = tables

    def tables(self) -> dict[str, Table]:
        return {name: table for name, (table, _) in self._tables.items()}

    def schema(self) -> dict[str, str]:
        return {}

    def counters(self) -> dict[str, str]:
        return {}

    def digest(self, name: str, columns: Sequence[str]) -> tuple[int, str]:
        count = total = 0
        for item in self._tables[name][1]():
            count, total = count + 1, total + int(_hash(item, columns), 16)
        return count, str(total)

    def stamp(self, name: str) -> None:
        return None

    def rows(self, name: str, table: Table) -> Iterator[Row]:
        rows = (
            (_hash(item, table.key), _hash(item, table.columns), [item[c] for c in table.columns])
            for item in self._tables[name][1]()
        )
        return iter(sorted(rows, key=lambda row: row[:2]))


def _hash(item: Mapping[str, object], columns: Sequence[str]) -> str:
    return text.digest(*(item[column] for column in columns))
