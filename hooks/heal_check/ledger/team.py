"""One count across machines.

The local log is always written first, and is the backlog while the server is away.
"""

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
from heal_check.ledger.index import Position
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
        self._local = local
        self._home = home
        self._url = url
        self._hours = hours
        self._name = settings["project"]
        self._lease = settings.get("lease_seconds", 60)
        self._patience = settings.get("patience_seconds", 1)
        self._sent = f"{home.shared}/cache/sent"
        self._problem: str | None = None
        self._failed_at = 0.0
        self._salt: str | None = None
        self._run: str | None = None

    @contextmanager
    def _server(self) -> Iterator[Project | None]:
        """The project on the server, or None if that is away. The server's errors end here.

        Each use has a connection of its own, so that none goes stale during a long run.
        """
        project = self._connect()
        if project is None:
            yield None
            return
        import psycopg

        try:
            yield project
        except psycopg.Error as error:
            self._away(error)
        finally:
            project.connection.close()

    def _connect(self) -> Project | None:
        if self._problem is not None and time.monotonic() < self._failed_at + _RETRY_AFTER:
            return None
        try:
            import psycopg

            from heal_check.ledger import connection, server
        except ImportError:
            self._away("psycopg is not installed. Install heal-check with its [postgres] extra")
            return None
        project = None
        try:
            project = server.Project(connection.Connection(self._url, self._patience), self._name)
            self._salt = self._salt or project.prepare()
        except (psycopg.Error, Unreachable) as error:
            if project:
                project.connection.close()
            self._away(error)
            return None
        return project

    def _away(self, cause: object) -> None:
        if self._problem is None:
            self._problem = text.line(Redactor({"URL": self._url})(str(cause)), 200)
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
            has_yielded = False
            with self._server() as project:
                if project:
                    with self._shared_view(project, local) as view:
                        has_yielded = True
                        yield view
            if not has_yielded:
                yield local

    @contextmanager
    def _shared_view(self, project: Project, local: View) -> Iterator[View]:
        now, current = project.lock()
        changed = self._send(project, current, now, self._backlog_start())
        streaks.expire(current, now, self._hours)
        live = project.live_runs()
        end_of_log, _ = self._local.position()
        # The caller's copy gets whole entries, and the server's only the fields that may be shared.
        shown = {test: streak.copy() for test, streak in current.items()}
        kinds = set()

        def append(entries: Iterable[Entry]) -> list[Entry]:
            ready = [lines.stamped(entry, now) for entry in entries]
            local.append(ready)
            for entry in ready:
                kinds.add(entry["kind"])
                streaks.apply(shown, entry, self._hours)
            return ready

        yield View(now, shown, append, lambda run: run in live)
        if "reserve" in kinds and self._run:
            project.renew(self._run, self._lease)
        if self._send(project, current, now, end_of_log) or changed:
            project.save(current)
        project.commit()
        cache.save(self._sent, self._local.position(), (self._name, self._salt))

    def _backlog_start(self) -> int:
        """Where in the log the lines start that the server may not have."""
        position: Position | None = cache.load(self._sent, (self._name, self._salt))
        if position and self._local.continues(position):
            return position[0]
        return 0

    def _send(self, project: Project, current: Streaks, now: float, start: int) -> bool:
        """Give the server the log's later lines, and return whether any was new to it.

        Each line has an id, so one that the server already has does not count twice.
        """
        later = self._local.read_from(start)
        pending = (entry for entry in later if not isinstance(entry, str) and "id" in entry)
        changed = False
        while batch := list(islice(pending, 1000)):
            for entry in project.add(batch):
                # This machine's clock may run ahead of the server's.
                streaks.apply(current, {**entry, "at": min(entry["at"], now)}, self._hours)
                changed = True
        return changed

    @contextmanager
    def hold(self, run: str) -> Iterator[None]:
        """A reservation needs its lease renewed, so one from a machine that vanished expires."""
        done = threading.Event()
        outer = self._run
        self._run = run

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
                    project.end_lease(run)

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
