"""The team's ledger on PostgreSQL: its schema, and every statement that runs there."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Sequence
from typing import Any, cast

from heal_check.errors import Unreachable
from heal_check.ledger import lines, streaks
from heal_check.ledger.connection import Connection
from heal_check.model.entries import Entry
from heal_check.model.streak import Streak

VERSION = 1
_PAGE = 5000
_SCHEMA = f"""
CREATE SCHEMA IF NOT EXISTS heal_check;
CREATE TABLE heal_check.version (version integer NOT NULL);
INSERT INTO heal_check.version VALUES ({VERSION});
CREATE TABLE heal_check.projects (
    project text PRIMARY KEY, salt text NOT NULL, streaks text NOT NULL
);
CREATE TABLE heal_check.entries (
    number bigint GENERATED ALWAYS AS IDENTITY,
    project text NOT NULL, id text NOT NULL, entry text NOT NULL,
    PRIMARY KEY (project, id)
);
CREATE INDEX ON heal_check.entries (project, number);
CREATE TABLE heal_check.leases (
    project text, run text, expires timestamptz NOT NULL, PRIMARY KEY (project, run)
);
"""
_HAS_SCHEMA = (
    "SELECT count(*) FROM pg_tables WHERE schemaname = 'heal_check' AND tablename = 'version'"
)
# These quote the source or a database's rows, and no rule needs them. A signature has a digest.
_PRIVATE = ("signature", "frame", "green", "findings", "at")


class NewerSchema(Unreachable):
    """A later heal-check has migrated the server."""


class Project:
    """One project's rows.

    Its open streaks are one row, so a decision costs the same however long the history is.
    """

    def __init__(self, connection: Connection, name: str) -> None:
        self.connection = connection
        self._run = connection.run
        self._name = name
        # A machine may vanish while it has the lock.
        milliseconds = round(connection.patience * 1000)
        self._begin = (
            f"BEGIN; SET LOCAL lock_timeout = {20 * milliseconds}; "
            f"SET LOCAL idle_in_transaction_session_timeout = {15 * milliseconds}"
        )

    def prepare(self) -> str:
        """Create the schema and the project on first use. Returns the salt that the team shares."""
        if not self._one(_HAS_SCHEMA):
            self._run(f"{self._begin}; SELECT pg_advisory_xact_lock(hashtext('heal_check'))")
            if not self._one(_HAS_SCHEMA):
                self._run(_SCHEMA)
            self._run("COMMIT")
        version = self._one("SELECT max(version) FROM heal_check.version")
        if version > VERSION:
            raise NewerSchema(
                f"its schema is version {version}, and this heal-check knows only {VERSION}. "
                "Upgrade heal-check"
            )
        salt = "SELECT max(salt) FROM heal_check.projects WHERE project = %s"
        if not self._one(salt, self._name):
            self._run(
                "INSERT INTO heal_check.projects VALUES (%s, %s, '[]') ON CONFLICT DO NOTHING",
                [self._name, os.urandom(16).hex()],
            )
        return str(self._one(salt, self._name))

    def lock(self) -> tuple[float, streaks.Streaks]:
        """Start a transaction that has the project to itself. Returns the time and the streaks."""
        self._run(self._begin)
        statement = "SELECT streaks FROM heal_check.projects WHERE project = %s FOR UPDATE"
        rows = json.loads(self._one(statement, self._name))
        now = float(self._one("SELECT extract(epoch FROM clock_timestamp())"))
        return now, {streak.test: streak for streak in map(Streak.from_row, rows)}

    def add(self, entries: Sequence[Entry]) -> list[Entry]:
        """Store entries, and return those that the server did not have, as it keeps them."""
        shared = {entry["id"]: _shareable(entry) for entry in entries}
        statement = (
            "INSERT INTO heal_check.entries (project, id, entry) "
            "SELECT %s, * FROM unnest(%s::text[], %s::text[]) ON CONFLICT DO NOTHING RETURNING id"
        )
        texts = [json.dumps(entry) for entry in shared.values()]
        new = {row[0] for row in self._run(statement, [self._name, list(shared), texts])}
        return [{**shared[each["id"]], "at": each["at"]} for each in entries if each["id"] in new]

    def save(self, current: streaks.Streaks) -> None:
        rows = json.dumps([streak.to_row() for streak in current.values()])
        statement = "UPDATE heal_check.projects SET streaks = %s WHERE project = %s"
        self._run(statement, [rows, self._name])

    def commit(self) -> None:
        self._run("COMMIT")

    def renew(self, run: str, seconds: float) -> None:
        """Let a run's lease last that much longer."""
        self._run(
            "INSERT INTO heal_check.leases "
            "VALUES (%s, %s, clock_timestamp() + make_interval(secs => %s)) "
            "ON CONFLICT (project, run) DO UPDATE SET expires = excluded.expires",
            [self._name, run, float(seconds)],
        )

    def end_lease(self, run: str) -> None:
        """End a run's lease, along with any that have expired."""
        self._run(
            "DELETE FROM heal_check.leases WHERE project = %s AND (run = %s OR expires < now())",
            [self._name, run],
        )

    def live_runs(self) -> set[str]:
        statement = (
            "SELECT run FROM heal_check.leases WHERE project = %s AND expires > clock_timestamp()"
        )
        return {row[0] for row in self._run(statement, [self._name])}

    def history(self, containing: str) -> Iterator[Entry]:
        """Page by page, so that a slow reader keeps no transaction open."""
        statement = (
            "SELECT number, CASE WHEN strpos(entry, %s) > 0 THEN entry END "
            "FROM heal_check.entries "
            f"WHERE project = %s AND number > %s ORDER BY number LIMIT {_PAGE}"
        )
        last = 0
        while rows := self._run(statement, [containing, self._name, last]):
            last = rows[-1][0]
            parsed = (lines.parse(line.encode()) for _, line in rows if line)
            yield from (entry for entry in parsed if not isinstance(entry, str))

    def _one(self, statement: str, *values: object) -> Any:
        rows = self._run(statement, values or None)
        return rows[0][0] if rows else None


def _shareable(entry: Entry) -> Entry:
    shared = cast(Entry, {key: value for key, value in entry.items() if key not in _PRIVATE})
    if "answer" in shared:
        answer = shared["answer"].copy()
        answer.pop("details", None)  # They may hold a diff.
        shared["answer"] = answer
    return shared
