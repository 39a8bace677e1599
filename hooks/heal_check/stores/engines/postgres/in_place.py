"""PostgreSQL for an owner who may not create databases, and so must never drop one.

Seeds and undos are dumps under `.heal`. Before the database is overwritten, its dump is loaded
over it and read back, and that rehearsal is rolled back. All of it is one transaction.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext

from heal_check import system, text
from heal_check.errors import Unreachable
from heal_check.stores import markers
from heal_check.stores.comparing import differences, fingerprints
from heal_check.stores.comparing.fingerprints import Fingerprint
from heal_check.stores.engines.postgres import catalog, dumps, properties, psql, reloading
from heal_check.stores.engines.postgres.dump_text import DumpText
from heal_check.stores.engines.postgres.engine import Postgres
from heal_check.stores.engines.postgres.psql import ClientFailed, Psql
from heal_check.stores.engines.postgres.reader import PostgresReader
from heal_check.stores.errors import WrittenMeanwhile
from heal_check.stores.markers import Marker
from heal_check.stores.reading import HALF_BUILT, Pair, Reader

_LOCK_EVERY_TABLE = f"""DO $$ DECLARE relation text; BEGIN
  FOR relation IN SELECT name FROM {catalog.RELATIONS} WHERE relkind IN ('r', 'p') LOOP
    EXECUTE 'LOCK TABLE ' || relation;
  END LOOP;
END $$"""

# This leaves the database as a new one is, which is what a dump expects. Before version 15 the
# public schema is the superuser's, so there it is emptied and not dropped.
_EMPTY = f"""DO $$ DECLARE statement text; BEGIN
  FOR statement IN
    SELECT format('DROP PUBLICATION %I', pubname) FROM pg_publication
    UNION ALL SELECT format('SELECT lo_unlink(%s)', oid) FROM pg_largeobject_metadata
    UNION ALL SELECT format('DROP SCHEMA %I CASCADE', nspname) FROM pg_namespace
      WHERE {catalog.USER_SCHEMA} AND (nspname <> 'public' OR pg_has_role(nspowner, 'USAGE'))
  LOOP
    EXECUTE statement;
  END LOOP;
  IF to_regnamespace('public') IS NULL THEN
    CREATE SCHEMA public;
    COMMENT ON SCHEMA public IS 'standard public schema';
    IF current_setting('server_version_num')::int >= 150000 THEN
      ALTER SCHEMA public OWNER TO pg_database_owner;
      GRANT USAGE ON SCHEMA public TO PUBLIC;
    ELSE
      GRANT ALL ON SCHEMA public TO PUBLIC;
    END IF;
  END IF;
  LOOP
    SELECT format('DROP %s %s CASCADE', replace(type, 'statistics object', 'statistics'), identity)
    INTO statement FROM pg_depend d, pg_identify_object(classid, objid, 0)
    WHERE refclassid = 'pg_namespace'::regclass AND refobjid = to_regnamespace('public')
    AND deptype = 'n' AND NOT EXISTS (SELECT FROM pg_depend part WHERE part.deptype IN ('i', 'e')
      AND part.classid = d.classid AND part.objid = d.objid AND part.objsubid = 0
      AND (part.refclassid, part.refobjid) <> (d.classid, d.objid))
    LIMIT 1;
    EXIT WHEN statement IS NULL;
    EXECUTE statement;
  END LOOP;
END $$"""


class InPlace(Postgres):
    """A scratch name is the path of a dump."""

    builds_in_place = True
    _last_seen: Fingerprint | None = None
    """Of the shared database. It spares reading the tables that have not been written to since."""

    def fingerprint(
        self, name: str, ignore: Sequence[str] = (), origin: Fingerprint | None = None
    ) -> Fingerprint:
        if name != self.shared:
            return super().fingerprint(name, ignore, origin)
        self._last_seen = super().fingerprint(name, ignore, self._last_seen)
        return self._last_seen

    def scratch(self, tag: str) -> str:
        return f"{self.folder}/{tag}.sql"

    def _is_dump(self, name: str) -> bool:
        return name.startswith(f"{self.folder}/")

    def names(self) -> list[str]:
        return [
            f"{self.folder}/{name.removesuffix('.marker')}"
            for name in system.list_folder(self.folder)
            if name.endswith(".sql.marker")
        ]

    def exists(self, name: str) -> bool:
        if self._is_dump(name):
            return os.path.exists(name)
        return super().exists(name)

    def locale(self, name: str) -> str:
        return ""  # A dump is always loaded into the one database.

    def marker(self, name: str) -> Marker | None:
        if self._is_dump(name):
            return markers.from_file(system.read_file(f"{name}.marker")) or None
        return super().marker(name)

    def mark(self, name: str, marker: Marker) -> None:
        if self._is_dump(name):
            system.write_file(f"{name}.marker", markers.to_file(marker))
        else:
            super().mark(name, marker)

    def create(self, name: str, marker: Marker) -> None:
        if not self._is_dump(name):
            raise Unreachable(
                f"{name} does not exist, and its user may not create it. "
                "Ask for it to be created, then adopt it."
            )
        self.mark(name, marker)
        system.write_file(name, b"", 0o600)

    def copy(self, source: str, target: str, marker: Marker) -> None:
        self.create(target, marker)
        psql.dump(self.server, source, target)

    def drop(self, name: str) -> None:
        for suffix in dumps.SUFFIXES:
            system.remove_file(name + suffix)

    def read(self, name: str) -> AbstractContextManager[Reader]:
        if not self._is_dump(name):
            return super().read(name)
        if not dumps.has_record(name):
            with self._leaving_it_as_it_is(), psql.transaction(self.server, self.shared) as session:
                self._rehearse(session, name, with_rows=True)
        return nullcontext(dumps.Record(name))

    def read_by_dumps(self, name: str, seed: str) -> AbstractContextManager[Pair] | None:
        """Release 0.1.0 kept no record of a seed, and making one takes a load."""
        if dumps.has_record(seed):
            return None
        return self._dump_texts(name, seed)

    @contextmanager
    def _dump_texts(self, name: str, seed: str) -> Iterator[Pair]:
        live = self.new_name("live")
        try:
            self.copy(name, live, {"role": "unfinished"})
            yield Pair(DumpText(seed), DumpText(live))
        finally:
            self.drop(live)

    def copy_live(self, source: str, target: str, marker: Marker) -> None:
        self.copy(source, target, marker)

    def save(self, original: str, keep: str, marker: Marker) -> None:
        with self._saved(original, keep):
            self.mark(keep, marker)

    def replace(self, source: str, target: str, keep: str, marker: Marker) -> None:
        with self._saved(target, keep) as session:
            wrong = []
            if not self._reloads_in_part(session, source):
                wrong = self._load(session, target, source)
            if wrong and not self.accepts_loss:
                raise Unreachable(
                    f"{self.database.name} was left as it is, since loading {source} would not "
                    f"give back {text.some(wrong, 5)}. To go on all the same, a person can add "
                    "--accept-loss at a terminal."
                )
            self.mark(keep, {"role": "undo"})
            session.run(self.marking(target, marker))
            session.commit()

    @contextmanager
    def borrow(self, name: str) -> Iterator[str]:
        """The shared database, emptied. Its contents come back afterwards, or after a kill with
        the next command that may write."""
        marker = self.marker(self.shared) or {}
        saved = self.new_name("borrowed")
        with self._saved(self.shared, saved) as session:
            session.run(_EMPTY)
            session.run(self.marking(self.shared, {**marker, "pending": saved}))
            session.commit()
        try:
            yield self.shared
            psql.dump(self.server, self.shared, name)
            with psql.transaction(self.server, self.shared) as session:
                self._rehearse(session, name, with_rows=True)
        finally:
            self._put_back(self.shared, saved, marker)

    def finish_replace(self, name: str, marker: Marker) -> Marker:
        before = markers.settled(marker)
        if "next" in marker:
            # Release 0.1.0 left this, and there is no telling whether its reset happened.
            return {**marker["next"], "seed": None, "spare": before.get("undo")}
        if self.exists(marker["pending"]):
            self.rescue(name)
            self._put_back(name, marker["pending"], before)
        return before

    def _put_back(self, database: str, saved: str, marker: Marker) -> None:
        try:
            with psql.transaction(self.server, database) as session:
                wrong = self._load(session, database, saved)
                if wrong:
                    self.mark(saved, {"role": "rescued"})
                session.run(self.marking(database, marker))
                session.commit()
        except ClientFailed as error:
            raise Unreachable(
                f"{self.database.name} was emptied to build its seed, and does not have its "
                f"contents back yet: {error}. They are safe in {saved}. "
                "Mend that, and `heal db reset` puts them back before it does anything else."
            ) from None
        if wrong:
            system.say(
                f"warning: {self.database.name} has its contents back, but setup left its mark on "
                f"{text.some(wrong, 5)}. A dump from before is in {saved}."
            )
        else:
            self.drop(saved)

    @contextmanager
    def _saved(self, database: str, dump: str) -> Iterator[Psql]:
        """Dump a database, and prove that the dump brings it back.

        Yields the transaction in which that was proved. It holds every table's lock, so nothing
        can be written that the dump lacks.
        """
        with self._leaving_it_as_it_is():
            at_first = self.fingerprint(database)
            self.copy(database, dump, {"role": "unfinished"})
            with psql.transaction(self.server, database) as session:
                session.run(_LOCK_EVERY_TABLE)
                original = fingerprints.take(PostgresReader(session), origin=at_first)
                self._last_seen = original
                restored = self._rehearse(session, dump, with_rows=False)
                losses = fingerprints.mismatches(_facts(original), _facts(restored))
                if losses and original.content() != at_first.content():
                    raise WrittenMeanwhile(f"{database} was written to while it was dumped.")
                self.require_whole(losses)
                yield session

    @contextmanager
    def _leaving_it_as_it_is(self) -> Iterator[None]:
        try:
            yield
        except ClientFailed as error:
            raise Unreachable(
                f"{self.database.name} was left as it is, since heal cannot save and restore it: "
                f"{error}. Mend that (pg_dump and psql must be at least as new as the server), or "
                "have a person let its user create databases."
            ) from None

    def _rehearse(self, session: Psql, dump: str, *, with_rows: bool) -> Fingerprint:
        """Load a dump, record what it gave, and take that back."""
        session.run("SAVEPOINT rehearsal")
        _load_over(session, dump)
        reader = PostgresReader(session)
        fingerprint = fingerprints.take(reader)
        settings = properties.settings(self.server, self.shared)
        dumps.write_record(dump, fingerprint, settings, reader if with_rows else None)
        session.run("ROLLBACK TO SAVEPOINT rehearsal")
        return fingerprint

    def _reloads_in_part(self, session: Psql, dump: str) -> bool:
        """If only rows and sequences differ from a dump's, load those. True if that worked."""
        present = self._last_seen
        if present is None or not dumps.has_record(dump):
            return False
        wanted = dumps.Record(dump).fingerprint
        if wanted.schema != present.schema:
            return False
        reloading.try_to_reload(session, dump, differences.changed_tables(wanted, present))
        now = fingerprints.take(PostgresReader(session), origin=present)
        return not fingerprints.mismatches(wanted, now)

    def _load(self, session: Psql, database: str, dump: str) -> list[str]:
        """Load a dump over a database. Returns whatever then differs from the dump's record."""
        _load_over(session, dump)
        if not dumps.has_record(dump):
            return []
        record = dumps.Record(dump)
        present = properties.settings(self.server, database)
        for statement in properties.setting_changes(database, present, record.settings):
            session.run(statement)
        return fingerprints.mismatches(
            record.fingerprint, fingerprints.take(PostgresReader(session))
        )


def _load_over(session: Psql, dump: str) -> None:
    session.run(_EMPTY)
    session.load(dump)


def _facts(fingerprint: Fingerprint) -> Fingerprint:
    """Without what a faithful dump changes: the wording of expressions, and unusable indexes."""
    schema = {
        name: definition.partition(catalog.BEFORE_EXPRESSIONS)[0]
        for name, definition in fingerprint.schema.items()
        if not definition.endswith(HALF_BUILT)
    }
    return fingerprint._replace(schema=schema)
