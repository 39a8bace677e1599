"""The engine for MySQL and MariaDB, which have no way of their own to copy a database."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property

import pymysql

from heal_check.config.schema import Database
from heal_check.git.repo import Repo
from heal_check.stores import markers
from heal_check.stores.comparing.fingerprints import Fingerprint
from heal_check.stores.engines.mysql import definitions, making
from heal_check.stores.engines.mysql.accounts import SetupAccounts
from heal_check.stores.engines.mysql.catalog import Catalog, Digests, database_options
from heal_check.stores.engines.mysql.definitions import MARKER_TABLE, PAUSED_TABLE
from heal_check.stores.engines.mysql.overwriting import Overwrite
from heal_check.stores.engines.mysql.reader import Reader
from heal_check.stores.engines.mysql.session import Session, quoted
from heal_check.stores.engines.server import ServerEngine
from heal_check.stores.errors import Unfaithful, WrittenMeanwhile
from heal_check.stores.markers import Marker

_ACCESS_DENIED = (1044, 1142)
_CREATE_PAUSED_TABLE = (
    f"CREATE TABLE IF NOT EXISTS {PAUSED_TABLE} (name varbinary(256) PRIMARY KEY)"
)


class MySQL(ServerEngine):
    """The marker is the comment of an empty table, so it outlasts a suite that truncates all."""

    errors = (pymysql.MySQLError,)

    def __init__(self, database: Database, repo: Repo) -> None:
        super().__init__(database, repo)
        self._last_seen: dict[str, Digests] = {}
        """Of each database that was read under the present lock. Only a reset relies on them."""
        self._digests: dict[str, Digests] = {}
        """Of the databases of a reset, which compares each of their tables three times."""

    @contextmanager
    def locked(self) -> Iterator[None]:
        try:
            with super().locked():
                yield
        finally:
            self._last_seen = {}
            self._digests = {}

    @cached_property
    def _admin(self) -> Session:
        return Session(self.address, None)

    @cached_property
    def _accounts(self) -> SetupAccounts:
        return SetupAccounts(self._admin, self.folder)

    @contextmanager
    def _catalog(self, name: str) -> Iterator[Catalog]:
        with Session(self.address, name) as session:
            yield Catalog(
                session, name, self._digests.get(name, {}), is_scratch=self.prefix in name
            )

    @cached_property
    def _may_create(self) -> bool:
        try:
            self.drop(self.scratch("never_made"))
        except pymysql.OperationalError as error:
            if error.args[0] not in _ACCESS_DENIED:
                raise
            return False
        return True

    @property
    def can_clone(self) -> bool:
        return self._may_create

    def listing(self) -> list[str]:
        return [name for (name,) in self._admin.run("SHOW DATABASES")]

    def marker(self, name: str) -> Marker | None:
        found = self._admin.run(
            "SELECT table_comment FROM information_schema.tables "
            "WHERE table_schema = %s AND table_name = %s",
            name,
            MARKER_TABLE,
        )
        return markers.decode(found[0][0], name) if found else None

    @contextmanager
    def read(self, name: str) -> Iterator[Reader]:
        with self._catalog(name) as catalog:
            catalog.session.run("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY")
            yield Reader(catalog, self.shared)

    def fingerprint(
        self, name: str, ignore: Sequence[str] = (), origin: Fingerprint | None = None
    ) -> Fingerprint:
        found = super().fingerprint(name, ignore, origin)
        self.remember(name, found)
        return found

    def remember(self, name: str, fingerprint: Fingerprint) -> None:
        self._last_seen[name] = {table: each.content for table, each in fingerprint.tables.items()}

    def size(self, name: str) -> int:
        query = "SELECT SUM(data_length) FROM information_schema.tables WHERE table_schema = %s"
        return int(self._admin.run(query, name)[0][0] or 0)

    def mark(self, name: str, marker: Marker) -> None:
        # The name becomes part of a statement that has placeholders.
        table = f"{quoted(name)}.{MARKER_TABLE}".replace("%", "%%")
        comment = markers.encode(marker, name)
        self._admin.run(
            f"CREATE TABLE IF NOT EXISTS {table} (id int PRIMARY KEY) COMMENT %s", comment
        )
        self._admin.run(f"ALTER TABLE {table} COMMENT %s", comment)

    def create(self, name: str, marker: Marker) -> None:
        """With the shared database's collation, which `setup` takes for granted."""
        statement = f"CREATE DATABASE {quoted(name)}"
        if collation := database_options(self._admin, self.shared).get("COLLATE"):
            statement += f" COLLATE {collation}"
        self._admin.run(statement)
        self.mark(name, marker)

    def overwrite(self, source: str, target: str) -> None:
        with self._catalog(source) as wanted, self._catalog(target) as present:
            rejected = Overwrite(wanted, present).run()
        self.require_whole(rejected)

    def copy_live(self, source: str, target: str, marker: Marker) -> None:
        """Whoever is at work in it neither waits for the copy, nor holds the copy up."""
        self.create(target, marker)
        with self._catalog(source) as wanted, self._catalog(target) as present:
            present.session.read_without_locking()
            rejected = Overwrite(wanted, present).run()
        self.seal(target)
        self.require_whole(rejected)

    def overwrite_saved(self, source: str, target: str, keep: str) -> None:
        if self.accepts_loss:
            self.overwrite(source, target)  # The undo is known to differ.
            return
        with (
            self._catalog(source) as wanted,
            self._catalog(target) as present,
            self._catalog(keep) as saved,
        ):
            rejected = Overwrite(wanted, present).run(saved)
        self.require_whole(rejected)

    def replace(self, source: str, target: str, keep: str, marker: Marker) -> None:
        """Hashing rows is most of the work, so it starts from the digests that are known.

        The proof does not rest on their age. The undo is read afresh and must agree with them,
        and each table that is to lose rows is read again under its lock.
        """
        self._digests = {source: dict(self._last_seen.get(source, {})), target: {}, keep: {}}
        if not self.accepts_loss:
            self._digests[target] = dict(self._last_seen.get(target, {}))
        super().replace(source, target, keep, marker)

    def save(self, original: str, keep: str, marker: Marker) -> None:
        """A copy that differs is to blame only if the original has stayed as it was."""
        try:
            super().save(original, keep, marker)
        except Unfaithful:
            earlier = self._digests.pop(original, {})
            now = self.fingerprint(original)
            if any(now.content_of(table) != digest for table, digest in earlier.items()):
                raise WrittenMeanwhile(f"{original} was written to while it was saved.") from None
            raise

    def seal(self, name: str) -> None:
        """Disable its events, which would go on changing it. Its copies get them enabled."""
        with self._catalog(name) as catalog:
            session = catalog.session
            if not session.run("SHOW EVENTS"):
                return
            for key, event in catalog.definitions(name).items():
                if key.kind == "event" and definitions.is_enabled(event):
                    session.run(_CREATE_PAUSED_TABLE)
                    session.run(f"INSERT INTO {PAUSED_TABLE} VALUES (%s)", key.name)
                    # ALTER EVENT would give it this session's user and settings.
                    session.run(f"DROP EVENT {quoted(key.name)}")
                    disabled = definitions.with_status(event, "DISABLE")
                    making.make(session, disabled, catalog.options["COLLATE"])

    def noting_setup(self, name: str, setup_text: str) -> AbstractContextManager[None]:
        return self._accounts.noting(name, setup_text)

    def has_server_objects_from_setup(self) -> bool:
        return bool(self._accounts.made_by_setup())

    @contextmanager
    def making_way_for_setup(self, name: str, setup_text: str) -> Iterator[None]:
        with self._accounts.noting(name, setup_text), self._accounts.set_aside():
            yield

    def recover(self) -> None:
        self._accounts.put_back()

    def drop(self, name: str) -> None:
        self._admin.run(f"DROP DATABASE IF EXISTS {quoted(name)}")
