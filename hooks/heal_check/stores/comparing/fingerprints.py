"""A fingerprint is a summary of a database that is equal only for equal contents."""

from __future__ import annotations

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from heal_check.stores.reading import Reader


class TableSummary(NamedTuple):
    columns: list[str]
    key: list[str]
    stamp: str | None
    rows: int
    digest: str

    @property
    def content(self) -> tuple[int, str]:
        return self.rows, self.digest


class Fingerprint(NamedTuple):
    tables: dict[str, TableSummary]
    schema: dict[str, str]
    counters: dict[str, str]

    def content(self) -> object:
        """A value that is equal for two databases with the same contents."""
        tables = {name: table.content for name, table in self.tables.items()}
        return tables, self.schema, self.counters

    def content_of(self, table: str) -> tuple[int, str] | None:
        if table not in self.tables:
            return None
        return self.tables[table].content

    def to_stored(self) -> dict[str, Any]:
        tables = {
            name: [table.columns, table.key, table.stamp, table.rows, table.digest]
            for name, table in self.tables.items()
        }
        return {"tables": tables, "schema": self.schema, "counters": self.counters}

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> Fingerprint:
        tables = {
            name: TableSummary(columns, key, stamp, rows, digest)
            for name, (columns, key, stamp, rows, digest) in stored["tables"].items()
        }
        return cls(tables, stored["schema"], stored["counters"])


def take(
    reader: Reader, ignore: Sequence[str] = (), origin: Fingerprint | None = None
) -> Fingerprint:
    """Summarise a database. A table that is untouched since `origin` is not read again."""
    counters = {
        name: position
        for name, position in reader.counters().items()
        if not _is_ignored(name.partition(" (")[0], ignore)
    }
    return Fingerprint(take_rows(reader, ignore, origin).tables, reader.schema(), counters)


def take_rows(reader: Reader, ignore: Sequence[str], origin: Fingerprint | None) -> Fingerprint:
    """A fingerprint of the rows alone."""
    known = origin.tables if origin else {}
    tables = {}
    for name, table in reader.tables().items():
        if _is_ignored(name, ignore):
            continue
        columns = list(table.columns)
        stamp = reader.stamp(name)
        earlier = known.get(name)
        if stamp is not None and earlier and (earlier.stamp, earlier.columns) == (stamp, columns):
            rows, digest = earlier.content
        else:
            rows, digest = reader.digest(name, columns)
        tables[name] = TableSummary(columns, list(table.key), stamp, rows, digest)
    return Fingerprint(tables, {}, {})


def _is_ignored(table: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(table, pattern) for pattern in patterns)


def mismatches(original: Fingerprint, copy: Fingerprint) -> list[str]:
    """Whatever a copy lacks, adds or has otherwise, each as a short phrase."""
    found = [
        f"the contents of {table}"
        for table in sorted(original.tables.keys() | copy.tables.keys())
        if original.content_of(table) != copy.content_of(table)
    ]
    found += unequal_keys(original.schema, copy.schema)
    found += [f"the sequence of {name}" for name in unequal_keys(original.counters, copy.counters)]
    return found


def unequal_keys(first: dict[str, str], second: dict[str, str]) -> list[str]:
    names = first.keys() | second.keys()
    return sorted(name for name in names if first.get(name) != second.get(name))
