"""The tickets under `.heal/tickets`, which are also the outbox for a tracker that is out of reach."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from typing import Any

from heal_check import system, text
from heal_check.errors import Unreachable
from heal_check.git.repo import Repo
from heal_check.tickets import TRACKERS, Ticket, tracker

_MAX_BODY = 60_000


class Tickets:
    def __init__(self, repo: Repo, settings: Mapping[str, Any]) -> None:
        self._repo, self._settings = repo, settings
        self._folder, self._states = repo.home.tickets, f"{repo.home.shared}/ticket-state"

    def file(self, test: str, sections: list[str]) -> str:
        """Write or update a test's ticket. Returns where a person can read it."""
        key = f"heal-{text.digest(test, size=10)}"
        title = f"Failing test: {text.line(test, 150)} [{key}]".replace("@", "(at)")
        while len(body := "\n\n".join(sections)) > _MAX_BODY and len(sections) > 2:
            sections = [
                *sections[:1],
                *sections[2:],
            ]  # Whole sections, so that no fence is left open.
        earlier = self._load(test)
        self._save(Ticket(test, key, title, body, url=earlier.url if earlier else ""))
        self.flush()
        return self.address(test) or ""

    def close(self, test: str, why: str) -> None:
        if (ticket := self._load(test)) and ticket.open:
            self._save(
                ticket._replace(body=f"Closed: {why}\n\n{ticket.body}", open=False, sent=False)
            )

    def address(self, test: str) -> str | None:
        ticket = self._load(test)
        if ticket is None or not ticket.open:
            return None
        return ticket.url or os.path.relpath(self._path(ticket), self._repo.root)

    def open_tests(self) -> list[str]:
        return [ticket.test for ticket in self._all() if ticket.open]

    def flush(self) -> int:
        """Send what the tracker does not have yet. Returns how many tickets still wait."""
        name = self._settings.get("to", "local")
        if name not in TRACKERS or all(ticket.sent for ticket in self._all()):
            return 0
        with system.Lock(f"{self._states}/lock"):
            waiting = [ticket for ticket in self._all() if not ticket.sent]
            while waiting:
                try:
                    url = tracker(name).send(waiting[0], self._settings, self._repo.root)
                except Unreachable as error:
                    system.say(
                        f"a ticket is saved in {self._folder}, and will be sent after a later run: {error}"
                    )
                    break
                ticket = waiting.pop(0)
                now = self._load(ticket.test) or ticket
                self._save(now._replace(url=url or ticket.url, sent=now == ticket))
        return len(waiting)

    def _path(self, ticket: Ticket) -> str:
        return f"{self._folder}/{'' if ticket.open else 'closed/'}{text.slug(ticket.test)}.md"

    def _save(self, ticket: Ticket) -> None:
        self._repo.home.prepare()
        system.write_file(
            self._path(ticket), f"# {ticket.title}\n\n{ticket.body}\n".encode(errors="replace")
        )
        system.remove_file(self._path(ticket._replace(open=not ticket.open)))
        system.write_file(
            f"{self._states}/{text.slug(ticket.test)}.json",
            json.dumps({"v": 1, **ticket._asdict()}).encode(),
        )

    def _load(self, test: str) -> Ticket | None:
        return self._read(f"{text.slug(test)}.json")

    def _all(self) -> list[Ticket]:
        return [
            ticket
            for name in system.list_folder(self._states)
            if name.endswith(".json") and (ticket := self._read(name))
        ]

    def _read(self, name: str) -> Ticket | None:
        try:
            fields = json.loads(system.read_file(f"{self._states}/{name}") or b"")
            return Ticket(**{key: fields[key] for key in Ticket._fields})
        except (ValueError, KeyError, TypeError):
            return None
