"""A ticket, as it is stored, and what a tracker must be able to do with one."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol, Self

from heal_check.model.ids import TestId

Settings = Mapping[str, Any]
"""The `[tickets]` table of the config."""


class Ticket(NamedTuple):
    test: TestId
    """The test that it was first filed for."""
    key: str
    """A word in the title, unique to that test, by which any machine finds the same ticket."""
    title: str
    body: str
    tests: tuple[TestId, ...]
    """The tests that it stands for and that have not passed since. It closes with the last."""
    open: bool = True
    url: str = ""
    sent: bool = False
    """Whether the tracker has this version."""

    def to_json(self) -> dict[str, Any]:
        """As `.heal/ticket-state` keeps it. The keys are a stored format."""
        return {
            "v": 1,
            "test": self.test,
            "key": self.key,
            "title": self.title,
            "body": self.body,
            "open": self.open,
            "url": self.url,
            "sent": self.sent,
            "tests": list(self.tests),
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(
            test=stored["test"],
            key=stored["key"],
            title=stored["title"],
            body=stored["body"],
            tests=tuple(stored.get("tests", [stored["test"]])),
            open=stored["open"],
            url=stored["url"],
            sent=stored["sent"],
        )


class Tracker(Protocol):
    def send(self, ticket: Ticket, settings: Settings, root: str) -> str:
        """Create, update or close the ticket, and return its address. Raises Unreachable."""
