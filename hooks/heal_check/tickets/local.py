"""The tickets under `.heal/tickets`, which are also the outbox for a tracker that is down."""

import json
import os
from collections.abc import Iterable, Sequence

from heal_check import system, text
from heal_check.errors import Unreachable
from heal_check.git.repo import Repo
from heal_check.model.ids import TestId
from heal_check.tickets.ticket import Settings, Ticket

_MAX_BODY = 60_000
"""GitHub takes 65,536 characters."""


class Tickets:
    def __init__(self, repo: Repo, settings: Settings) -> None:
        self._repo = repo
        self._settings = settings
        self._folder = repo.home.tickets
        self._states = f"{repo.home.shared}/ticket-state"
        self._open: dict[TestId, Ticket] | None = None

    def file(self, test: TestId, sections: list[str], also: Sequence[TestId] = ()) -> str:
        """Write or update the one ticket for a test and for those that fail with it.

        Returns where a person can read it.
        """
        tests = [test, *also]
        with self._editing():
            covering = self._open_tickets()
            earlier = next((covering[each] for each in tests if each in covering), None)
            earlier = earlier or self._load(test)
            first = earlier.test if earlier else test
            if earlier and earlier.open:
                tests += earlier.tests
            tests = list(dict.fromkeys(tests))
            key = f"heal-{text.digest(first, size=10)}"
            ticket = Ticket(first, key, _title(tests, key), _body(sections), tuple(tests))
            if earlier:
                ticket = ticket._replace(url=earlier.url)
            self._save(ticket)
        self.flush()
        return self._address(self._load(first) or ticket)

    def close_all(self, tests: Iterable[TestId], why: str) -> None:
        """Take tests off their tickets, and close each ticket that has no test left."""
        done = set(tests)
        if done.isdisjoint(self._open_tickets()):
            return
        with self._editing():
            for ticket in self._all():
                if not ticket.open or done.isdisjoint(ticket.tests):
                    continue
                left = tuple(test for test in ticket.tests if test not in done)
                if left:
                    self._save(ticket._replace(tests=left))
                else:
                    body = f"Closed: {why}\n\n{ticket.body}"
                    self._save(ticket._replace(body=body, open=False, sent=False))

    def address(self, test: TestId) -> str | None:
        """Where to read the open ticket that stands for a test."""
        ticket = self.standing_for(test)
        return self._address(ticket) if ticket else None

    def standing_for(self, test: TestId) -> Ticket | None:
        """The open ticket that stands for a test."""
        return self._open_tickets().get(test)

    def flush(self) -> int:
        """Send what the tracker does not have yet. Returns how many tickets still wait."""
        name = self._settings.get("to", "local")
        if name == "local" or all(ticket.sent for ticket in self._all()):
            return 0
        # The trackers import `subprocess`, which a refusal has no time for.
        from heal_check.tickets.trackers import TRACKERS

        with system.Lock(f"{self._states}/lock"):
            waiting = [ticket for ticket in self._all() if not ticket.sent]
            for index, ticket in enumerate(waiting):
                try:
                    url = TRACKERS[name].send(ticket, self._settings, self._repo.root)
                except Unreachable as error:
                    system.say(
                        f"a ticket is saved in {self._folder}, "
                        f"and will be sent after a later run: {error}"
                    )
                    return len(waiting) - index
                with self._editing():
                    # Another process may have updated it while this version was on its way.
                    now = self._load(ticket.test) or ticket
                    self._save(now._replace(url=url or ticket.url, sent=now == ticket))
        return 0

    def _editing(self) -> system.Lock:
        """The lock to hold from reading a ticket until it is saved."""
        self._open = None
        self._repo.home.prepare()
        return system.Lock(f"{self._states}/edit.lock")

    def _open_tickets(self) -> dict[TestId, Ticket]:
        if self._open is None:
            tickets = [ticket for ticket in self._all() if ticket.open]
            self._open = {test: ticket for ticket in tickets for test in ticket.tests}
        return self._open

    def _address(self, ticket: Ticket) -> str:
        return ticket.url or os.path.relpath(self._path(ticket), self._repo.root)

    def _path(self, ticket: Ticket) -> str:
        folder = self._folder if ticket.open else f"{self._folder}/closed"
        return f"{folder}/{text.slug(ticket.test)}.md"

    def _save(self, ticket: Ticket) -> None:
        # A tracker shows the title as text. In this file it would be read as Markdown.
        page = f"# {text.code(ticket.title)}\n\n{ticket.body}\n"
        system.write_file(self._path(ticket), page.encode(errors="replace"))
        system.remove_file(self._path(ticket._replace(open=not ticket.open)))
        state = json.dumps(ticket.to_json()).encode()
        system.write_file(f"{self._states}/{text.slug(ticket.test)}.json", state)
        self._open = None

    def _load(self, test: TestId) -> Ticket | None:
        return self._read(f"{text.slug(test)}.json")

    def _all(self) -> list[Ticket]:
        names = [name for name in system.list_folder(self._states) if name.endswith(".json")]
        return [ticket for ticket in map(self._read, names) if ticket]

    def _read(self, name: str) -> Ticket | None:
        try:
            return Ticket.from_json(json.loads(system.read_file(f"{self._states}/{name}") or b""))
        except (ValueError, KeyError, TypeError):
            return None


def _title(tests: Sequence[TestId], key: str) -> str:
    subject = f"Failing test: {text.line(tests[0], 150)}"
    if len(tests) > 1:
        subject += f" and {len(tests) - 1} more"
    return f"{subject} [{key}]".replace("@", "(at)")  # A title must mention nobody.


def _body(sections: list[str]) -> str:
    """Drop the oldest attempts until it fits: whole sections, so that no code block stays open."""
    kept = list(sections)
    while len("\n\n".join(kept)) > _MAX_BODY and len(kept) > 2:
        del kept[1]
    return "\n\n".join(kept)
