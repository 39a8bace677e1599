"""The failures of a store that a caller may want to tell apart."""

from collections.abc import Sequence

from heal_check import text
from heal_check.errors import Unreachable, UsageError


class Misconfigured(UsageError):
    """A `[databases.NAME]` table cannot be used as it is."""


class Unfaithful(Unreachable):
    """A copy of a database cannot be made equal to it."""

    def __init__(self, losses: Sequence[str]) -> None:
        super().__init__(f"a copy would not be whole: {text.some(losses, 5)}.")
        self.losses = list(losses)
        """What the copy lacks or has otherwise, each as a phrase."""


class NotBegun(Unreachable):
    """An overwrite stopped before it had changed anything."""


class WrittenMeanwhile(NotBegun):
    """A database was written to after its undo was made."""


class CannotCompare(Unreachable):
    """There is no telling whether a store equals its seed. A reset settles that."""
