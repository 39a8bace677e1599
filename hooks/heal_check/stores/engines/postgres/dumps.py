"""A dump's files: the SQL, and a record of what it gave when it was loaded."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Collection, Iterator, Sequence

from heal_check.stores.comparing.fingerprints import Fingerprint
from heal_check.stores.engines.postgres.properties import Settings
from heal_check.stores.reading import Reader, Row, Table

SUFFIXES = ("", ".draft", ".record", ".rows", ".marker")
"""Of the files of one dump. Only release 0.1.0 wrote `.rows`, which described less."""


def make_loadable(path: str, known_settings: Collection[str]) -> None:
    """Comment out the lines of pg_dump's own that would spoil a load. No user's SQL is touched."""
    offsets = list(_spoiling_lines(path, known_settings))
    if not offsets:
        return
    with open(path, "r+b") as file:
        for offset in offsets:
            file.seek(offset)
            file.write(b"--")


def _spoiling_lines(path: str, known_settings: Collection[str]) -> Iterator[int]:
    """The offsets of two kinds of line.

    One is a setting in the opening lines that only a newer server has. The other is the BEGIN and
    COMMIT around large objects, since the whole load must be one transaction.
    """
    is_opening = True
    is_in_rows = False
    offset = 0
    previous = b""
    previous_offset = 0
    with open(path, "rb") as file:
        for line in file:
            if is_in_rows:
                is_in_rows = line != b"\\.\n"
                offset += len(line)
                continue
            is_in_rows = previous == b"--\n" and line.endswith(b" FROM stdin;\n")
            if is_opening:
                is_opening = not line.startswith((b"-- Name: ", b"-- Data for Name: "))
                setting = re.match(rb"SET (\w+) = ", line)
                if setting and setting[1].decode() not in known_settings:
                    yield offset
            if previous == b"BEGIN;\n" and line.startswith(b"SELECT pg_catalog.lo_open("):
                yield previous_offset
            if line == b"COMMIT;\n" and previous == b"SELECT pg_catalog.lo_close(0);\n":
                yield offset
            if line != b"\n":
                previous = line
                previous_offset = offset
            offset += len(line)


def write_record(
    dump: str, fingerprint: Fingerprint, settings: Settings, rows_from: Reader | None
) -> None:
    """One line of JSON for the whole, then one for each row. Only a seed needs its rows."""
    head = {
        "fingerprint": fingerprint.to_stored(),
        "settings": [[role, name, value] for (role, name), value in settings.items()],
    }
    draft = f"{dump}.draft"
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
        print(json.dumps(head), file=file)
        if rows_from:
            for name, table in rows_from.tables().items():
                for row in rows_from.rows(name, Table(table.columns, table.key or table.columns)):
                    print(json.dumps([name, *row]), file=file)
    os.replace(draft, f"{dump}.record")


def has_record(dump: str) -> bool:
    return os.path.exists(f"{dump}.record")


class Record:
    """Reads a dump as it was seen while it was loaded."""

    def __init__(self, dump: str) -> None:
        self._path = f"{dump}.record"
        with open(self._path, "rb") as file:
            head = json.loads(file.readline())
        self.fingerprint = Fingerprint.from_stored(head["fingerprint"])
        self.settings: Settings = {(role, name): value for role, name, value in head["settings"]}

    def tables(self) -> dict[str, Table]:
        summaries = self.fingerprint.tables
        return {name: Table(table.columns, table.key) for name, table in summaries.items()}

    def schema(self) -> dict[str, str]:
        return self.fingerprint.schema

    def counters(self) -> dict[str, str]:
        return self.fingerprint.counters

    def digest(self, name: str, columns: Sequence[str]) -> tuple[int, str]:
        return self.fingerprint.tables[name].content

    def stamp(self, name: str) -> None:
        return None

    def rows(self, name: str, table: Table) -> Iterator[Row]:
        recorded_columns = self.fingerprint.tables[name].columns
        positions = [recorded_columns.index(column) for column in table.columns]
        line_start = f"[{json.dumps(name)},".encode()
        with open(self._path, "rb") as file:
            for line in file:
                if line.startswith(line_start):
                    _, key_digest, row_digest, values = json.loads(line)
                    yield key_digest, row_digest, [values[position] for position in positions]
