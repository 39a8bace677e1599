"""What heal remembers: the log and its streaks, saved output, records and the baseline."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from typing import NamedTuple, Protocol

from heal_check.model.entries import Entry
from heal_check.model.ids import TestId
from heal_check.model.streak import Streak


class View(NamedTuple):
    """The ledger while its lock is held."""

    now: float
    streaks: dict[TestId, Streak]
    """The open streaks. `append` keeps them up to date."""
    append: Callable[[Iterable[Entry]], list[Entry]]
    """Returns the entries as they were logged, each with its time and id."""
    is_live: Callable[[str], bool]
    """Whether the run that made a reservation is still going."""


class Ledger(Protocol):
    def transaction(self) -> AbstractContextManager[View]:
        """Read and append with no other writer in between."""

    def streaks(self) -> dict[TestId, Streak]:
        """The open streaks, for a reader that appends nothing."""

    def connect(self) -> None:
        """Called before anything is hashed, since a team shares the salt of its digests."""

    def problem(self) -> str | None:
        """Why a shared ledger is not in use, if it is not."""

    def hold(self, run: str) -> AbstractContextManager[object]:
        """Keep a run's reservations alive."""

    def history(self, containing: str = "") -> Iterator[Entry]:
        """Every entry, oldest first. Those without the text `containing` may be left out."""
