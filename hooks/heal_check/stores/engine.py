"""What a kind of store must be able to do. `ManagedStore` builds seeds, clones, status and reset on top of it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple, Protocol

from heal_check import system, text
from heal_check.config.schema import Database
from heal_check.errors import UsageError
from heal_check.git.repo import Repo
from heal_check.stores import urls

Marker = dict[str, Any]
"""heal's proof of ownership, kept in the live store: its role, and what is needed to finish or undo a reset."""

Row = tuple[str, str, Sequence[object]]
"""A digest of the row's key, a digest of the row, and its values."""


class Table(NamedTuple):
    columns: Sequence[str]
    key: Sequence[str] = ()


class Reader(Protocol):
    """One consistent look at one database."""

    def tables(self) -> dict[str, Table]: ...

    def schema(self) -> dict[str, str]:
        """The definition of each object, under a name such as "index users_email"."""

    def counters(self) -> dict[str, str]: ...

    def digest(self, name: str, columns: Sequence[str]) -> tuple[int, str]:
        """The number of rows, and the sum of their hashes. An XOR would cancel a pair of duplicates."""

    def stamp(self, name: str) -> str | None:
        """If there is one: something cheaper than a digest, which a copy shares with its source until it is written."""

    def rows(self, name: str, table: Table) -> Iterator[Row]:
        """In the order of their digests, without holding them all."""


class Engine(ABC):
    noun = "row"
    atomic = False
    """Whether `overwrite` does all or nothing."""
    builds_in_place = False
    """Whether it can build a seed, by `borrow`, when it cannot clone."""
    errors: tuple[type[Exception], ...] = ()
    """What its driver raises."""

    def __init__(self, database: Database, repo: Repo, shared: str, identity: object) -> None:
        self.database, self.shared = database, shared
        self.key = text.digest(system.machine_name(), repo.home.shared, identity, size=6)
        """Tells this checkout's scratch databases for this store from anyone else's."""
        self.folder = f"{repo.home.stores}/{database.name}-{self.key}"

    @property
    def can_clone(self) -> bool:
        return True

    @abstractmethod
    def shown(self) -> str:
        """Where the shared store is, with no password."""

    @abstractmethod
    def url(self, name: str, like: str) -> str:
        """The URL of a database, in the dialect of another."""

    @abstractmethod
    def locate(self, url: str) -> str | None:
        """The name of the database that a URL points to, if it is on this store's server."""

    @abstractmethod
    def scratch(self, tag: str) -> str:
        """The name for a database of heal's own."""

    @abstractmethod
    def names(self) -> list[str]:
        """The scratch databases that exist."""

    @abstractmethod
    def exists(self, name: str) -> bool: ...

    @abstractmethod
    def marker(self, name: str) -> Marker | None: ...

    @abstractmethod
    def mark(self, name: str, marker: Marker) -> None: ...

    @abstractmethod
    def create(self, name: str, marker: Marker) -> None:
        """Make an empty database. It must not exist."""

    @abstractmethod
    def overwrite(self, source: str, target: str) -> None:
        """Make a database of heal's equal to another, as near to all at once as the store allows."""

    @abstractmethod
    def drop(self, name: str) -> None:
        """Remove a scratch database. The caller has checked its marker."""

    @abstractmethod
    def read(self, name: str) -> AbstractContextManager[Reader]: ...

    def copy(self, source: str, target: str, marker: Marker) -> None:
        self.create(target, marker)
        self.overwrite(source, target)

    def replace(self, source: str, target: str, keep: str, marker: Marker) -> None:
        """Give `target` the contents of `source`, and `keep` its old ones.

        Meanwhile its marker has both the old details and the `next`, so that after a kill either can be settled on.
        """
        before = self.marker(target) or {}
        self.copy(target, keep, {"role": "undo"})
        self.seal(keep)
        self.mark(target, before | {"seed": None, "pending": source, "next": marker})
        try:
            self.overwrite(source, target)
        except Exception:
            if self.atomic:
                self.mark(target, before)
            raise
        self.mark(target, marker)

    def seal(self, name: str) -> None:  # noqa: B027 - most stores have nothing to do
        """Make a finished seed or undo fit for keeping."""

    def borrow(self, name: str) -> AbstractContextManager[str]:
        """The database to run `setup` in so that it fills a scratch one.

        Only a store that cannot clone lends another.
        """
        return nullcontext(name)

    def is_free_to_copy(self, name: str) -> bool:
        """Whether no one else's connection stands in the way."""
        return True

    def visits(self, name: str) -> object:
        """A value that changes when anyone else connects, or None if the store cannot tell."""
        return None

    def for_tests(self, name: str, worker: str) -> str:
        """The database that tests really use when their URL names this one."""
        return name

    def worker_databases(self) -> list[str]:
        """The shared database's siblings that a framework keeps for parallel workers."""
        return []

    def given(self, name: str) -> str:
        """The name to put in the URL so that tests use this database."""
        return name

    def is_dropped_by_tests(self) -> bool:
        """Whether a framework makes and drops the test database itself, so that a missing one is normal."""
        return False


class ServerEngine(Engine):
    """Databases that are names on a server. Under Django, tests use `test_<name>` and `test_<name>_<worker>`."""

    def __init__(self, database: Database, repo: Repo) -> None:
        self.address = urls.ServerUrl.parse(database.url)
        if not (name := self.address.database):
            raise UsageError(
                f"databases.{database.name}.url names no database. Add its name: heal never guesses one."
            )
        self._django = database.framework == "django" or (
            not database.framework and repo.read("manage.py") is not None
        )
        super().__init__(database, repo, self.for_tests(name, ""), (self.address.server, name))
        # Short, since PostgreSQL cuts names at 63 bytes, and starting like the user's, so that a wildcard grant fits.
        self.prefix = f"{name.encode()[:20].decode(errors='ignore')}_heal_{self.key}_"

    def shown(self) -> str:
        return urls.ServerUrl.parse(self.address.at(self.shared)).shown()

    def url(self, name: str, like: str) -> str:
        return urls.ServerUrl.parse(like).at(name)

    def locate(self, url: str) -> str | None:
        if urls.kind_of(url) != urls.kind_of(self.database.url) or "://" not in url:
            return None
        other = urls.ServerUrl.parse(url)
        return other.database if other.server == self.address.server else None

    def scratch(self, tag: str) -> str:
        return self.prefix + tag

    @abstractmethod
    def listing(self) -> list[str]:
        """Every database on the server that this user can see."""

    def names(self) -> list[str]:
        return [
            name for name in self.listing() if name.startswith((self.prefix, f"test_{self.prefix}"))
        ]

    def exists(self, name: str) -> bool:
        return name in self.listing()

    def for_tests(self, name: str, worker: str) -> str:
        return f"test_{name}" + f"_{worker}" * worker.startswith("gw") if self._django else name

    def worker_databases(self) -> list[str]:
        prefix = f"{self.shared}_gw"
        return [
            name
            for name in self.listing()
            if self._django and name.removeprefix(prefix).isdigit() and name.startswith(prefix)
        ]

    def given(self, name: str) -> str:
        return name.removeprefix("test_") if self._django else name

    def is_dropped_by_tests(self) -> bool:
        return self._django
