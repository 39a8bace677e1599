"""What a kind of store must be able to do. Seeds, copies, status and reset are built on this.

A `name` is what the store calls one database: a path, an index, a bucket. The `shared` database is
the one in the config's url. A `scratch` database is one that heal made for itself.
"""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext

from heal_check import system, text
from heal_check.config.schema import Database
from heal_check.errors import Unreachable
from heal_check.git.repo import Repo
from heal_check.redact import Redactor
from heal_check.stores import messages
from heal_check.stores.comparing import fingerprints
from heal_check.stores.comparing.fingerprints import Fingerprint
from heal_check.stores.errors import NotBegun, Unfaithful
from heal_check.stores.markers import Marker
from heal_check.stores.reading import Pair, Reader
from heal_check.stores.reports import Difference


class Engine(ABC):
    noun = "row"
    atomic = False
    """Whether `overwrite` does all or nothing."""
    copies_whole = False
    """Whether the store itself copies a database page by page, so that nothing can be left out."""
    builds_in_place = False
    """Whether it can build a seed, by `borrow`, when it cannot clone."""
    errors: tuple[type[Exception], ...] = ()
    """What its driver raises."""

    def __init__(self, database: Database, repo: Repo, shared: str, identity: object) -> None:
        self.database = database
        self.shared = shared
        self.may_write = False
        """Whether the command may change the shared database. One that only reports may not."""
        self.accepts_loss = False
        """Whether a person has said that a reset may go ahead with an undo that is not whole."""
        self._home = repo.home
        self._claim = text.digest(repo.home.shared, identity).encode()
        self.key = self._claimed_key() or text.digest(
            system.machine_name(), repo.home.shared, identity, size=6
        )
        """Tells this checkout's scratch databases for this store from anyone else's."""
        self.folder = f"{repo.home.stores}/{database.name}-{self.key}"

    def _claimed_key(self) -> str | None:
        """The key that this checkout used before. The host name in it may have changed since."""
        for folder in system.list_folder(self._home.stores):
            if system.read_file(f"{self._home.stores}/{folder}/claim") == self._claim:
                return folder.rpartition("-")[2]
        return None

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Surrounds every use: one process at a time, with the driver's errors made into heal's."""
        self._home.prepare()
        try:
            with system.Lock(f"{self.folder}/lock"):
                if not os.path.exists(f"{self.folder}/claim"):
                    system.write_file(f"{self.folder}/claim", self._claim)
                yield
        except self.errors as error:
            cause = Redactor({"URL": self.database.url})(text.line(str(error)))
            message = messages.cannot_use(self.database.name, self.shown(), cause)
            raise Unreachable(message) from None

    # Names and URLs.

    @abstractmethod
    def shown(self) -> str:
        """Where the shared store is, with no password."""

    @abstractmethod
    def url(self, name: str, like: str) -> str:
        """The URL of a database, in the dialect of another URL."""

    @abstractmethod
    def locate(self, url: str) -> str | None:
        """The name of the database that a URL points to, if it is on this store's server."""

    @abstractmethod
    def scratch(self, tag: str) -> str:
        """The name for a scratch database."""

    def new_name(self, purpose: str) -> str:
        """A scratch name never used before, so that what a kill left half made is no obstacle."""
        return self.scratch(purpose[0] + os.urandom(4).hex())

    # Looking. Reporting commands use these on the shared database, so they write nothing.

    @property
    def can_clone(self) -> bool:
        return True

    @abstractmethod
    def names(self) -> list[str]:
        """The scratch databases that exist."""

    @abstractmethod
    def exists(self, name: str) -> bool: ...

    @abstractmethod
    def marker(self, name: str) -> Marker | None: ...

    @abstractmethod
    def read(self, name: str) -> AbstractContextManager[Reader]: ...

    def fingerprint(
        self, name: str, ignore: Sequence[str] = (), origin: Fingerprint | None = None
    ) -> Fingerprint:
        with self.read(name) as reader:
            return fingerprints.take(reader, ignore, origin)

    def remember(self, name: str, fingerprint: Fingerprint) -> None:  # noqa: B027 - it is optional
        """Note how a database was last seen, which may spare `replace` from reading it again."""

    def closer_look(self, name: str, seed: str) -> list[Difference]:
        """Differences that equal fingerprints do not rule out. May raise `CannotCompare`."""
        return []

    def read_by_dumps(self, name: str, seed: str) -> AbstractContextManager[Pair] | None:
        """Readers of a seed and a database, if `read` could not read that seed without writing."""
        return None

    def unsavable(self, name: str) -> list[str]:
        """What no copy of a database can hold, each as a phrase such as "3 in-flight messages"."""
        return []

    def mismatches(self, original: str, copy: str) -> list[str]:
        """Read a copy back, and name whatever it lacks, adds or has otherwise."""
        expected = self.fingerprint(original)
        return fingerprints.mismatches(expected, self.fingerprint(copy, origin=expected))

    def locale(self, name: str) -> str:
        """What is fixed when a database is created, and so calls for another seed if it differs."""
        return ""

    def size(self, name: str) -> int | None:
        """Its size in bytes, if the store can tell cheaply."""
        return None

    def is_free_to_copy(self, name: str) -> bool:
        """Whether no one else's connection stands in the way."""
        return True

    def visits(self, name: str) -> object:
        """A value that changes when anyone else connects, or None if the store cannot tell."""
        return None

    # Writing. `copy`, `overwrite` and `seal` may raise `Unfaithful`.

    @abstractmethod
    def mark(self, name: str, marker: Marker) -> None: ...

    @abstractmethod
    def create(self, name: str, marker: Marker) -> None:
        """Make an empty database. It must not exist."""

    @abstractmethod
    def overwrite(self, source: str, target: str) -> None:
        """Make a database of heal's equal to another, all at once as far as the store allows."""

    @abstractmethod
    def overwrite_saved(self, source: str, target: str, keep: str) -> None:
        """Like `overwrite`, for a database that others may write to, and that `keep` has saved.

        It removes nothing that `keep` lacks. If it would have to, it raises `WrittenMeanwhile`.
        """

    @abstractmethod
    def drop(self, name: str) -> None:
        """Remove a scratch database. The caller has checked its marker."""

    def copy(self, source: str, target: str, marker: Marker) -> None:
        self.create(target, marker)
        self.overwrite(source, target)

    def copy_live(self, source: str, target: str, marker: Marker) -> None:
        """Copy a database of the user's for keeping, though others may be connected to it."""
        self.copy(source, target, marker)
        self.seal(target)

    def seal(self, name: str) -> None:  # noqa: B027 - most stores have nothing to do
        """Make a finished seed or undo fit for keeping."""

    def require_whole(self, losses: Sequence[str]) -> None:
        if losses and not self.accepts_loss:
            raise Unfaithful(losses)

    def save(self, original: str, keep: str, marker: Marker) -> None:
        """Make a copy to go back to, and prove it whole. Otherwise no copy is left."""
        try:
            self.copy(original, keep, marker)
            self.seal(keep)
            self.require_whole(self.unsavable(original) or self.mismatches(original, keep))
        except Exception:
            if keep in self.names():
                self.drop(keep)
            raise

    def replace(self, source: str, target: str, keep: str, marker: Marker) -> None:
        """Give `target` the contents of `source`, once `keep` provably has its old ones.

        Meanwhile its marker holds both the old details and the next ones, so that after a kill
        either can be settled on.
        """
        before = self.marker(target) or {}
        self.save(target, keep, {"role": "undo"})
        self.mark(target, {**before, "seed": None, "pending": source, "next": marker})
        try:
            self.overwrite_saved(source, target, keep)
        except NotBegun:
            self.mark(target, before)
            self.drop(keep)
            raise
        except Exception:
            if self.atomic:
                self.mark(target, before)
            raise
        self.mark(target, marker)

    def finish_replace(self, name: str, marker: Marker) -> Marker | None:
        """Finish a killed `replace`, given the marker that it left. Returns the final marker.

        With None, the way to finish it is worked out from the fingerprints.
        """
        return None

    def rescue(self, name: str) -> str:
        """Save what a database holds now, before its killed reset is finished. Returns where."""
        rescued = self.new_name("rescued")
        self.save(name, rescued, {"role": "rescued"})
        system.say(messages.finishing_reset(self.database.name, rescued))
        return rescued

    # Running `setup`.

    def borrow(self, name: str) -> AbstractContextManager[str]:
        """The database to run `setup` in so that it fills a scratch one.

        Only a store that cannot clone lends another.
        """
        return nullcontext(name)

    def noting_setup(self, name: str, setup_text: str) -> AbstractContextManager[None]:
        """Surrounds `setup`, to note what it makes outside its database, such as roles.

        `setup_text` is its command and the text of its inputs.
        """
        return nullcontext()

    def has_server_objects_from_setup(self) -> bool:
        """Whether an earlier `setup` made something outside its database that is still there."""
        return False

    def making_way_for_setup(self, name: str, setup_text: str) -> AbstractContextManager[None]:
        """Surrounds a second try at `setup`, with those objects out of its way."""
        return nullcontext()

    def recover(self) -> None:  # noqa: B027 - most stores have nothing to do
        """Put back what a killed `making_way_for_setup` left out of place."""

    # Frameworks that run tests in another database than the one that they are given.

    def for_tests(self, name: str, worker: str) -> str:
        """The database that tests really use when their URL names this one."""
        return name

    def given(self, name: str) -> str:
        """The name to put in the URL so that tests use this database."""
        return name

    def worker_databases(self) -> list[str]:
        """The shared database's siblings that a framework keeps for parallel workers."""
        return []

    def is_dropped_by_tests(self) -> bool:
        """Whether a framework makes and drops the test database, so a missing one is normal."""
        return False

    def drop_clone(self, name: str) -> None:
        """Drop a clone, with the test databases that a framework made for it."""
        self.drop(name)
