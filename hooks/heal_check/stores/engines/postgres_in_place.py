"""PostgreSQL for an owner who may not create databases, and so must never drop one.

Seeds and undos are dumps under `.heal`. One is restored by dropping the schemas and loading it, in one transaction.
"""

from __future__ import annotations

import json
import os
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from psycopg.conninfo import conninfo_to_dict, make_conninfo

from heal_check import system, text
from heal_check.errors import Unreachable
from heal_check.stores.engine import Engine, Marker, Row, Table
from heal_check.stores.engines.postgres import Postgres
from heal_check.stores.seeds import fresh_tag

_EMPTY = """SET lock_timeout = '5s'; SET client_min_messages = warning;
DO $$ DECLARE name text; BEGIN
  FOR name IN SELECT nspname FROM pg_namespace WHERE nspname !~ '^pg_' AND nspname <> 'information_schema' LOOP
    EXECUTE format('DROP SCHEMA %I CASCADE', name);
  END LOOP;
END $$;
CREATE SCHEMA public;"""


class InPlace(Postgres):
    atomic = builds_in_place = True

    def scratch(self, tag: str) -> str:
        return f"{self.folder}/{tag}.sql"

    def names(self) -> list[str]:
        return [
            f"{self.folder}/{name.removesuffix('.marker')}"
            for name in system.list_folder(self.folder)
            if name.endswith(".sql.marker")
        ]

    def exists(self, name: str) -> bool:
        return os.path.exists(name) if self._is_dump(name) else super().exists(name)

    def marker(self, name: str) -> Marker | None:
        if not self._is_dump(name):
            return super().marker(name)
        found: Marker | None = json.loads(system.read_file(f"{name}.marker") or b"null")
        return found

    def mark(self, name: str, marker: Marker, comment: str | None = None) -> None:
        if self._is_dump(name):
            system.write_file(f"{name}.marker", json.dumps(marker).encode())
        else:
            super().mark(name, marker, comment)

    def create(self, name: str, marker: Marker) -> None:
        if not self._is_dump(name):
            raise Unreachable(
                f"{name} does not exist, and its user may not create it. Ask for it to be created, then adopt it."
            )
        self.mark(name, marker)
        system.write_file(name, b"", 0o600)

    def copy(self, source: str, target: str, marker: Marker, like: str | None = None) -> None:
        Engine.copy(self, source, target, marker)

    def replace(self, source: str, target: str, keep: str, marker: Marker) -> None:
        Engine.replace(self, source, target, keep, marker)

    def overwrite(self, source: str, target: str) -> None:
        if self._is_dump(target):
            self._tool("pg_dump", source, "--file", target)
        else:
            self._tool(
                "psql",
                target,
                "-X",
                "-q",
                "-1",
                "-v",
                "ON_ERROR_STOP=1",
                "-c",
                _EMPTY,
                "-f",
                source,
            )

    def drop(self, name: str) -> None:
        for suffix in ("", ".rows", ".marker"):
            system.remove_file(name + suffix)

    @contextmanager
    def borrow(self, name: str) -> Iterator[str]:
        """The shared database, emptied. Its contents are put back afterwards or, after a kill, by the next command."""
        marker, saved = self.marker(self.shared) or {}, self.scratch(fresh_tag("saved"))
        self.copy(self.shared, saved, {"role": "unfinished"})
        self.mark(self.shared, marker | {"pending": saved})
        try:
            self.overwrite(name, self.shared)
            yield self.shared
            self.overwrite(self.shared, name)
            self.overwrite(
                name, self.shared
            )  # A definition can read differently once it has been through a dump.
            self._freeze(name)
        finally:
            self.overwrite(saved, self.shared)
            self.mark(self.shared, marker)
            self.drop(saved)

    def _freeze(self, name: str) -> None:
        with (
            super().read(self.shared) as reader,
            open(f"{name}.rows", "w", encoding="utf-8") as file,
        ):
            tables = {
                name: (table, reader.digest(name, table.columns))
                for name, table in reader.tables().items()
            }
            print(json.dumps([tables, reader.schema(), reader.counters()]), file=file)
            for table_name, (table, _) in tables.items():
                for row in reader.rows(table_name, table._replace(key=table.key or table.columns)):
                    print(json.dumps([table_name, *row]), file=file)

    @contextmanager
    def read(self, name: str) -> Iterator[Any]:
        if self._is_dump(name):
            yield _Frozen(f"{name}.rows")
            return
        with super().read(name) as reader:
            yield reader

    def _is_dump(self, name: str) -> bool:
        return name.startswith(f"{self.folder}/")

    def _tool(self, program: str, database: str, *args: str) -> None:
        settings = {
            key: str(value) for key, value in conninfo_to_dict(self.conninfo(database)).items()
        }
        env = os.environ | (
            {"PGPASSWORD": settings.pop("password")} if "password" in settings else {}
        )
        try:
            done = subprocess.run(
                [program, "--dbname", make_conninfo(**settings), *args],
                env=env,
                capture_output=True,
                stdin=subprocess.DEVNULL,
            )
        except OSError:
            raise Unreachable(
                f"{program} is needed to restore a database in place. Install PostgreSQL's client programs."
            ) from None
        if done.returncode:
            raise Unreachable(
                f"{program} failed, and changed nothing: {text.line(text.decode(done.stderr))}. "
                "Mend that, and try again."
            )


class _Frozen:
    """What a reader said of the seed while it was in the database."""

    def __init__(self, path: str) -> None:
        self._path = path
        first = (
            next(self._lines()) if os.path.exists(path) else b""
        )  # With no `setup`, the seed is empty.
        self._tables, self._schema, self._counters = json.loads(first or "[{}, {}, {}]")

    def _lines(self) -> Iterator[bytes]:
        with open(self._path, "rb") as file:
            yield from file

    def tables(self) -> dict[str, Table]:
        return {name: Table(*table) for name, (table, _) in self._tables.items()}

    def schema(self) -> dict[str, str]:
        return dict(self._schema)

    def counters(self) -> dict[str, str]:
        return dict(self._counters)

    def digest(self, name: str, columns: Sequence[str]) -> tuple[int, str]:
        count, total = self._tables[name][1]
        return count, total

    def stamp(self, name: str) -> None:
        return None

    def rows(self, name: str, table: Table) -> Iterator[Row]:
        stored, start = self._tables[name][0][0], json.dumps([name])[:-1].encode() + b","
        for _, key, digest, values in (
            json.loads(line) for line in self._lines() if line.startswith(start)
        ):
            yield key, digest, [values[stored.index(column)] for column in table.columns]
