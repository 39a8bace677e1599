"""One count across machines. The local log is always written first, and is the backlog while the server is away."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from typing import TYPE_CHECKING, Any

from heal_check import cache, system, text
from heal_check.errors import Unreachable
from heal_check.home import Home
from heal_check.ledger import View, lines, streaks
from heal_check.ledger.local import LocalLedger
from heal_check.ledger.streaks import Streaks
from heal_check.model.entries import Entry
from heal_check.redact import Redactor

if TYPE_CHECKING:
    from heal_check.ledger.server import Project

_RETRY_AFTER = 10


class TeamLedger:
    def __init__(
        self, local: LocalLedger, home: Home, url: str, settings: Mapping[str, Any], hours: float
    ) -> None:
        self._local, self._home, self._url, self._hours = local, home, url, hours
        self._name, self._lease = settings["project"], settings.get("lease_seconds", 60)
        self._sent = f"{home.shared}/cache/sent"
        self._problem: str | None = None
        self._failed_at = 0.0
        self._salt: str | None = None
        self._run: str | None = None

    @contextmanager
    def _server(self) -> Iterator[Project | None]:
        """A connection of its own each time, so that none goes stale during a long run. Its errors end here."""
        try:
            import psycopg

            from heal_check.ledger import connection, server
        except ImportError:
            self._away("psycopg is not installed. Install heal-check with its [postgres] extra")
            yield None
            return
        project = None
        try:
            if self._problem is None or time.monotonic() > self._failed_at + _RETRY_AFTER:
                project = server.Project(connection.Connection(self._url), self._name)
                self._salt = self._salt or project.prepare()
        except (psycopg.Error, Unreachable) as error:
            if project:
                project.connection.close()
            project = None
            self._away(error)
        try:
            yield project
        except psycopg.Error as error:
            self._away(error)
        finally:
            if project:
                project.connection.close()

    def _away(self, cause: object) -> None:
        if self._problem is None:
            self._problem = Redactor({"URL": self._url})(text.line(str(cause), 200))
            system.say(
                f"warning: the team's ledger cannot be used ({self._problem}). "
                "The local log decides, and is sent later."
            )
        self._failed_at = time.monotonic()

    def connect(self) -> None:
        with self._server():
            if self._salt:
                self._home.prepare()
                self._home.use_salt(self._salt)

    def problem(self) -> str | None:
        self.streaks()
        return self._problem

    def streaks(self) -> Streaks:
        with self.transaction() as view:
            return view.streaks

    @contextmanager
    def transaction(self) -> Iterator[View]:
        with self._local.transaction() as local:
            yielded = False
            with self._server() as project:
                if project:
                    now, current = project.lock()
                    changed = self._send(project, current, now)
                    streaks.expire(current, now, self._hours)
                    live, position = project.live_runs(), self._local.position()
                    reserving: list[Entry] = []

                    def append(entries: Iterable[Entry]) -> None:
                        ready = [lines.stamped(entry, now) for entry in entries]
                        local.append(ready)
                        reserving.extend(entry for entry in ready if entry["kind"] == "reserve")
                        for entry in ready:
                            streaks.apply(shown, entry, self._hours)

                    # The caller's copy has the private fields. The server's gets only what `_send` gives it.
                    shown = streaks.thaw(
                        [[test, list(s.entries), list(s.greens)] for test, s in current.items()]
                    )
                    yielded = True
                    yield View(now, shown, append, lambda run: run in live)
                    if reserving and self._run:
                        project.renew(self._run, self._lease)
                    changed = self._send(project, current, now, position[0]) or changed
                    project.commit(current if changed else None)
                    cache.save(self._sent, self._local.position(), (self._name, self._salt))
            if not yielded:
                yield local

    def _send(
        self, project: Project, current: Streaks, now: float, start: int | None = None
    ) -> bool:
        """Give the server the log's later lines. Each has an id, so one that it already has does not count twice."""
        if start is None:
            position = cache.load(self._sent, (self._name, self._salt))
            start = position[0] if position and self._local.continues(position) else 0
        pending = (
            entry
            for entry in self._local.read_from(start)
            if not isinstance(entry, str) and "id" in entry
        )
        changed = False
        while batch := list(islice(pending, 1000)):
            for entry in project.add(batch):
                streaks.apply(current, entry | {"at": min(entry["at"], now)}, self._hours)
                changed = True
        return changed

    @contextmanager
    def hold(self, run: str) -> Iterator[None]:
        """A reservation lasts for as long as its lease is renewed, so one from a machine that vanished expires."""
        done, outer, self._run = threading.Event(), self._run, run

        def renew() -> None:
            while not done.wait(self._lease / 3):
                with self._server() as project:
                    if project:
                        project.renew(run, self._lease)

        thread = threading.Thread(target=renew, daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()
            self._run = outer
            with self._server() as project:
                if project:
                    project.renew(run, 0)

    def history(self, containing: str = "") -> Iterator[Entry]:
        self.streaks()  # The backlog first.
        begun = False
        with self._server() as project:
            if project:
                for entry in project.history(lines.needle(containing)):
                    begun = True
                    yield entry
                return
        if begun:
            raise Unreachable(
                "the team's ledger went away in the middle of its history. Run this again."
            )
        yield from self._local.history(containing)
