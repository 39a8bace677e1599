"""Stores: the databases, caches, buckets and queues that tests can leave dirty."""

import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple, Protocol

from heal_check.config.schema import Database, expand
from heal_check.errors import Unreachable, UsageError
from heal_check.git.repo import Repo
from heal_check.stores import urls

if TYPE_CHECKING:
    from heal_check.stores.copies import Copies

ENGINES = {
    "sqlite": "heal_check.stores.engines.sqlite",
    "postgres": "heal_check.stores.engines.postgres",
    "mysql": "heal_check.stores.engines.mysql",
    "redis": "heal_check.stores.engines.redis",
    "s3": "heal_check.stores.engines.s3",
    "sqs": "heal_check.stores.engines.sqs",
}
_EXTRAS = {"s3": "aws", "sqs": "aws"}


class Difference(NamedTuple):
    kind: str
    """leftover, missing, changed, schema, migration or sequence."""
    subject: str
    message: str
    rows: int = 0
    samples: tuple[str, ...] = ()


class Report(NamedTuple):
    name: str
    state: str
    """clean, drifted (only sequences moved), dirty, missing or unknown."""
    differences: tuple[Difference, ...] = ()
    owned: bool = True
    """Whether heal may reset it."""
    problem: str = ""

    def lines(self) -> list[str]:
        return [
            line
            for d in self.differences
            for line in (d.message, *(f"  {sample}" for sample in d.samples))
        ]


class Store(Protocol):
    name: str
    clones: bool
    """Whether runs get throwaway copies."""

    def status(self, *, detail: bool = True) -> Report:
        """Compare the shared store with the seed. Raises Unreachable if it cannot be read."""

    def reset(self, *, undo: bool = False) -> str:
        """Restore the seed, or what the last reset replaced. Returns what was done."""

    def adopt(self) -> str:
        """Mark the shared store as heal's to reset."""

    def variables(self) -> Mapping[str, str]:
        """Those that point the tests at the shared store."""

    def share(self, worker: str = "") -> Mapping[str, str]:
        """Get the shared store ready for a run that uses it, and return the variables."""

    def copies(self, run: str, *, dirty: bool = False) -> "Copies | None":
        """Throwaway copies of the seed, or of the shared store, for one run. None if this store cannot have any."""


def open_store(database: Database, repo: Repo) -> Store:
    if database.reset:
        from heal_check.stores.command import CommandStore

        return CommandStore(database, repo)
    url, missing = expand(database.url, repo.env)
    endpoint, more = expand(database.endpoint, repo.env)
    if unset := missing + more:
        raise UsageError(
            f"databases.{database.name} needs {unset[0]}, which is unset or empty. Set it: heal has no default."
        )
    kind = urls.kind_of(url)
    if kind not in ENGINES:
        raise UsageError(
            f"databases.{database.name}.url is not a URL for {', '.join(ENGINES)}. "
            'For any other store, give a command instead: reset = "make reset-db".'
        )
    try:
        __import__(ENGINES[kind])
    except ImportError as error:
        extra = _EXTRAS.get(kind, kind)
        raise Unreachable(
            f"databases.{database.name} needs {error.name}. Install heal-check with its [{extra}] extra."
        ) from None
    from heal_check.stores.managed import ManagedStore

    database = database._replace(url=url, endpoint=endpoint)
    return ManagedStore(database, repo, sys.modules[ENGINES[kind]].connect(database, repo))
