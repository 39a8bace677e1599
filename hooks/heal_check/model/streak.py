"""A streak: one test's failures, and the events between them."""

from typing import Any, NamedTuple, Self

from heal_check.model import ids
from heal_check.model.entries import Answer, Entry, Kind, Subject, is_failure, is_refusal
from heal_check.model.ids import TestId


class Streak(NamedTuple):
    test: TestId
    entries: list[Entry]
    """Oldest first."""
    greens: list[TestId]
    """Other failing tests that turned green during the streak."""

    def to_row(self) -> list[Any]:
        """As a team's server stores it. The order is a stored format."""
        return [self.test, self.entries, self.greens]

    @classmethod
    def from_row(cls, row: list[Any]) -> Self:
        return cls(test=row[0], entries=row[1], greens=row[2])

    def copy(self) -> Self:
        """One that stays as it is while the ledger goes on."""
        return self._replace(entries=list(self.entries), greens=list(self.greens))

    @property
    def subject(self) -> Subject:
        """Whether the streak is of a test, of a file that does not load, or of a whole command."""
        first = self.entries[0] if self.entries else Entry()
        if "subject" in first:
            return first["subject"]
        # Older logs do not say, but there a command's streak is named after the command.
        program = "".join(first.get("argv", [])[:1])
        if program and self.test.split(" ")[0] == program:
            return "command"
        return "test" if ids.has_name(self.test) else "file"

    @property
    def failures(self) -> list[Entry]:
        return [entry for entry in self.entries if is_failure(entry)]

    @property
    def budgeted(self) -> list[Entry]:
        """The entries since the last release."""
        for index in reversed(range(len(self.entries))):
            if self.entries[index]["kind"] == "release":
                return self.entries[index + 1 :]
        return self.entries

    @property
    def charged(self) -> int:
        return sum(1 for entry in self.budgeted if entry.get("charged"))

    @property
    def answer(self) -> Answer | None:
        """What `heal why` last found."""
        asked = self.events("why")
        return asked[-1].get("answer") if asked else None

    @property
    def is_old(self) -> bool:
        """Whether someone has looked back, and it fails on the base as it last failed here.

        Running it on its own afterwards takes it up as the task, and then it is old no longer.
        """
        on_base: set[str] = set()
        latest = None
        for entry in self.entries:
            if entry.get("old"):
                on_base.add(entry.get("signature_id", ""))
            if not is_failure(entry) or entry.get("look") == "visit":
                continue
            latest = entry.get("signature_id")
            if entry.get("alone"):
                on_base.clear()
        return latest in on_base

    def events(self, kind: Kind) -> list[Entry]:
        return [entry for entry in self.entries if entry["kind"] == kind]

    def failing_in(self, worktree: str) -> bool:
        """A pass alone, on a clean copy or in a look says nothing about the run that failed."""
        for entry in self.entries[::-1]:
            if entry["kind"] == "quarantine":
                return False
            if entry.get("worktree") != worktree:
                continue
            if is_failure(entry) or is_refusal(entry):
                return True
            if entry.get("result") == "passed" and entry["kind"] in ("attempt", "retry"):
                return False
        return False

    def last_failure_in(self, worktree: str) -> Entry | None:
        """The latest failure of the work in hand, which a visit to another commit is not."""
        for entry in self.failures[::-1]:
            if entry.get("worktree") == worktree and entry.get("look") != "visit":
                return entry
        return None

    def passed_last_in(self, worktree: str) -> bool:
        """Whether its latest run here was a pass on a commit, as after the work was undone."""
        for entry in self.entries[::-1]:
            if entry.get("worktree") == worktree and "result" in entry:
                return entry["result"] == "passed" and entry.get("look") == "visit"
        return False
