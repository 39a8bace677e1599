"""Fingerprints a MySQL or MariaDB database on the server."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from heal_check.stores.engines.mysql.catalog import Catalog
from heal_check.stores.engines.mysql.session import quoted
from heal_check.stores.reading import Row, Table

_TEXTS = ("char", "varchar", "tinytext", "text", "mediumtext", "longtext", "enum", "set")
_NUMBERS_AND_TIMES = (
    *("tinyint", "smallint", "mediumint", "int", "bigint", "decimal", "double"),
    *("date", "time", "datetime", "timestamp", "year"),
)
_LONGEST_UNHASHED = 255
_LONGEST_SAMPLE = 200


class Reader:
    def __init__(self, catalog: Catalog, shared: str) -> None:
        self._catalog = catalog
        self._shared = shared

    def tables(self) -> dict[str, Table]:
        found = {}
        for name, rows in self._catalog.rows.items():
            key = [title for title, column in rows.columns.items() if column.is_key]
            # Each past version of a row has the same key.
            found[name] = Table(list(rows.columns), [] if rows.is_versioned else key)
        return found

    def schema(self) -> dict[str, str]:
        definitions = self._catalog.comparable(self._shared)
        found = {str(key): repr(definition) for key, definition in definitions.items()}
        found["database options"] = repr(self._catalog.options)
        return found

    def counters(self) -> dict[str, str]:
        return {key.name: value for key, value in self._catalog.counters.items()}

    def stamp(self, name: str) -> None:
        return None

    def digest(self, name: str, columns: Sequence[str]) -> tuple[int, str]:
        if list(columns) != list(self._catalog.rows[name].columns):
            return self._read_digest(name, columns)
        if name not in self._catalog.digests:
            self._catalog.digests[name] = self._read_digest(name, columns)
        return self._catalog.digests[name]

    def _read_digest(self, name: str, columns: Sequence[str]) -> tuple[int, str]:
        number = f"CAST(CONV({self._hash(name, columns)}, 16, 10) AS UNSIGNED)"
        query = f"SELECT COUNT(*), SUM({number}) FROM {self._all_rows(name)}"
        ((count, total),) = self._catalog.session.run(query)
        return count, str(total or 0)

    def rows(self, name: str, table: Table) -> Iterator[Row]:
        types = self._catalog.rows[name].columns
        selected = [self._hash(name, table.key), self._hash(name, table.columns)]
        selected += [_sample(column, types[column].type) for column in table.columns]
        query = f"SELECT {', '.join(selected)} FROM {self._all_rows(name)} ORDER BY 1"
        for key, digest, *values in self._catalog.session.stream(query):
            for index, column in enumerate(table.columns):
                if types[column].type in _TEXTS and values[index] is not None:
                    values[index] = values[index].decode(errors="backslashreplace")
            yield key, digest, values

    def _all_rows(self, name: str) -> str:
        if self._catalog.rows[name].is_versioned:
            return f"{quoted(name)} FOR SYSTEM_TIME ALL"
        return quoted(name)

    def _hash(self, name: str, columns: Sequence[str]) -> str:
        """MySQL 9 has no MD5 or SHA1."""
        types = self._catalog.rows[name].columns
        parts = ["_binary','", "_binary''"]
        parts += [_as_bytes(column, types[column].type) for column in columns]
        return f"LEFT(SHA2(CONCAT_WS({', '.join(parts)}), 256), 15)"


def _as_bytes(column: str, kind: str) -> str:
    """Arguments of CONCAT_WS that tell each value from any other, whatever its bytes are.

    CONCAT_WS skips a NULL, and gives NULL for a result that is longer than max_allowed_packet.
    """
    value = quoted(column)
    if kind == "float":
        # As text, a FLOAT loses digits.
        return f"IFNULL(CAST({value} + 0e0 AS BINARY), _binary'')"
    if kind in _NUMBERS_AND_TIMES:
        return f"IFNULL(CAST({value} AS BINARY), _binary'')"
    short = (
        f"IF(LENGTH({value}) > {_LONGEST_UNHASHED}, SHA2({value}, 256), CAST({value} AS BINARY))"
    )
    return f"IFNULL(LENGTH({value}), -1), {short}"


def _sample(column: str, kind: str) -> str:
    """Text comes as bytes, since the server also stores some that Python would not decode."""
    if kind in _TEXTS:
        start = f"LEFT({quoted(column)}, {_LONGEST_SAMPLE})"
        return f"CAST(CONVERT({start} USING utf8mb4) AS BINARY)"
    if kind.endswith("blob"):
        return f"LEFT({quoted(column)}, {_LONGEST_SAMPLE})"
    return quoted(column)
