"""What an engine shows of one database, so that it can be compared with another."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

Row = tuple[str, str, Sequence[object]]
"""A digest of the row's key, a digest of the row, and its values."""

HALF_BUILT = " INVALID"
"""Ends the definition of an object that a failed migration left unusable."""


class Table(NamedTuple):
    columns: Sequence[str]
    key: Sequence[str] = ()


class Reader(Protocol):
    """One consistent look at one database. It shows all that the store's own dump would."""

    def tables(self) -> dict[str, Table]: ...

    def schema(self) -> dict[str, str]:
        """The definition of each object, under a name such as "index users_email"."""

    def counters(self) -> dict[str, str]:
        """The position of each sequence. One that belongs to a table is named "table (name)"."""

    def digest(self, name: str, columns: Sequence[str]) -> tuple[int, str]:
        """The number of rows, and the sum of their hashes. An XOR would cancel duplicates."""

    def stamp(self, name: str) -> str | None:
        """A cheap value that a copy of a table shares with its source until either is written.

        Equal stamps spare a digest, and unequal ones prove nothing. None if the store has none.
        """

    def rows(self, name: str, table: Table) -> Iterator[Row]:
        """The rows in the order of their key's digest, without holding them all in memory."""


class Pair(NamedTuple):
    seed: Reader
    live: Reader
