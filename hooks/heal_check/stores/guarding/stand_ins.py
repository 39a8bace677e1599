"""Keeps a command off the databases that `.env` files name and the config does not.

A variable that leads to one is pointed at a stand-in: a copy for a SQLite file, an empty database
for a neighbour on a store's server, and a name that does not exist for one on another server. A
file or a neighbour is also saved first, since a command can reach it without the variable.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from typing import NamedTuple

from heal_check import system, text
from heal_check.errors import HealError, UsageError
from heal_check.git.repo import Repo
from heal_check.stores import dsns, messages, urls
from heal_check.stores.engine import Engine
from heal_check.stores.guarding import saved_files
from heal_check.stores.guarding.hazards import files_named_in
from heal_check.stores.guarding.neighbours import Neighbours
from heal_check.stores.guarding.saved_files import SavedFile
from heal_check.stores.guarding.wiring import Wiring
from heal_check.stores.markers import Marker
from heal_check.stores.project import dotenv
from heal_check.stores.project.dotenv import Assignment

BLOCKED = "blocked_by_heal_see_databases_allow"
_LARGEST_FILE_COPIED_FOR_TESTS = 100 << 20
# Prisma's shadow database is disposable by design, and must not be one that anything else uses.
_DISPOSABLE = "SHADOW"


class _FileStandIn(NamedTuple):
    path: str
    version: str
    variables: list[str]


class _EmptyStandIn(NamedTuple):
    engine: Engine
    name: str
    visits: object
    variables: list[str]


class StandIns:
    """For the tests of a `run`, or with None for `setup`, whose caller holds the store's lock."""

    def __init__(self, repo: Repo, wirings: Sequence[Wiring], folder: str, run: str | None) -> None:
        self._repo = repo
        self._wirings = wirings
        self._folder = folder
        self._run = run
        self._store = wirings[0].engine.database.name
        self._saved: dict[str, SavedFile] = {}
        self._files: dict[str, _FileStandIn] = {}
        self._empties: dict[str, _EmptyStandIn] = {}
        self._blocked: list[str] = []
        self._cleanup = ExitStack()
        self.variables: dict[str, str] = {}

    def __enter__(self) -> StandIns:
        try:
            self._save_files()
            self._refuse_what_cannot_be_saved()
            for assignment in self._redirectable():
                if value := self._stand_in(assignment):
                    self.variables[assignment.variable] = value
            if self._run:
                self._watch_neighbours(self._run)
        except BaseException:
            self._cleanup.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def watch(self, path: str) -> None:
        """Save a SQLite file now, and say afterwards if it has changed."""
        if path in self._saved or not saved_files.is_database(path):
            return
        shown = self._repo.relative(path)
        try:
            saved = self._saved[path] = SavedFile(path, self._repo.home.stores)
            self._cleanup.callback(self._report_file, saved)
            for rescued in saved.rescued_after_kills():
                system.say(messages.changed_since_a_kill(shown, rescued, self._store))
        except OSError as error:
            system.say(messages.file_not_saved(shown, str(error)))

    def _report_file(self, saved: SavedFile) -> None:
        try:
            rescued = saved.finish()
        except OSError as error:
            system.say(messages.cannot_tell_if_changed(str(error)))
            return
        if rescued:
            path = self._repo.relative(saved.path)
            system.say(messages.file_changed(path, rescued, self._store))

    def _save_files(self) -> None:
        shared = {wiring.engine.shared for wiring in self._wirings}
        for assignment in self._wirings[0].assignments:
            path = self._file_in(assignment)
            if path and path not in shared and not self._is_allowed(assignment):
                self.watch(path)

    def _watch_neighbours(self, run: str) -> None:
        in_use = [
            each.engine.shared for each in self._wirings if each.engine.database.mode != "clone"
        ]
        for wiring in self._wirings:
            if not any(map(wiring.neighbour_in, wiring.assignments)):
                continue
            neighbours = Neighbours(wiring, self._repo, run)
            with wiring.engine.locked():
                neighbours.watch(but=in_use)
            # Two stores on one server have the same neighbours.
            in_use += neighbours.watched
            self._cleanup.callback(self._report, wiring.engine, neighbours)

    @staticmethod
    def _report(engine: Engine, neighbours: Neighbours) -> None:
        try:
            with engine.locked():
                neighbours.report()
        except HealError as error:
            system.say(messages.cannot_tell_if_changed(str(error)))

    def _refuse_what_cannot_be_saved(self) -> None:
        """heal never connects to another server, so there the redirection is all that it has."""
        elsewhere = [
            each.variable
            for each in self._wirings[0].effective_assignments()
            if self._is_to_be_blocked(each.value) and not self._is_allowed(each)
            if not any(wiring.neighbour_in(each) for wiring in self._wirings)
        ]
        if not elsewhere:
            return
        patterns: Sequence[str] = dotenv.TEST_FILES
        if self._run is None:
            database = self._wirings[0].engine.database
            patterns = [*files_named_in(database.setup, self._repo.root), *database.inputs]
        if not patterns:
            return
        for file, source in dotenv.files_that_parse_it(self._repo, patterns).items():
            for variable in elsewhere:
                if dotenv.takes_only_from_it(source, variable):
                    raise UsageError(messages.parses_dotenv(file, variable, self._store))

    def _is_allowed(self, assignment: Assignment) -> bool:
        return any(assignment.variable in each.engine.database.allow for each in self._wirings)

    def _redirectable(self) -> Iterator[Assignment]:
        taken = {variable for wiring in self._wirings for variable in wiring.templates}
        for assignment in self._wirings[0].effective_assignments():
            if assignment.variable in taken or _DISPOSABLE in assignment.variable:
                continue
            if not self._is_allowed(assignment):
                yield assignment

    def _file_in(self, assignment: Assignment) -> str | None:
        """The SQLite file that it names, from the folder of its `.env` or else from the top."""
        if "\0" in assignment.value:
            return None
        for folder in (os.path.join(self._repo.root, assignment.folder), self._repo.root):
            path = urls.FileUrl.parse(assignment.value, folder).path
            if saved_files.is_database(path):
                return path
        return None

    def _stand_in(self, assignment: Assignment) -> str | None:
        if path := self._file_in(assignment):
            return self._copy_of_file(assignment, path)
        for wiring in self._wirings:
            if name := wiring.neighbour_in(assignment):
                return self._empty_database(assignment, wiring.engine, name)
        if self._is_to_be_blocked(assignment.value):
            self._blocked.append(assignment.variable)
            return dsns.at(assignment.value, BLOCKED)
        return None

    def _is_to_be_blocked(self, value: str) -> bool:
        url = dsns.as_url(value)
        # A URL without a database is a base, to which the application adds a name.
        if not urls.is_on_sql_server(url) or not urls.ServerUrl.parse(url).database:
            return False
        if self._run is None:
            return any(wiring.is_sql for wiring in self._wirings)
        # Tests may well be meant to use a server of a kind that heal was not asked to look after.
        return any(wiring.kind == urls.kind_of(url) for wiring in self._wirings)

    def _copy_of_file(self, assignment: Assignment, path: str) -> str | None:
        import shutil  # Slow to import, and most runs need no stand-in.

        if path not in self._saved:
            return None
        if self._run and os.path.getsize(path) > _LARGEST_FILE_COPIED_FOR_TESTS:
            return None
        if path not in self._files:
            folder = f"{self._folder}/{text.digest(path, size=8)}"
            shutil.rmtree(folder, ignore_errors=True)
            os.makedirs(folder, 0o700)
            self._cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
            copy = shutil.copyfile(self._saved[path].copy, f"{folder}/{os.path.basename(path)}")
            self._files[path] = _FileStandIn(copy, saved_files.version(copy), [])
        stand_in = self._files[path]
        stand_in.variables.append(assignment.variable)
        return urls.FileUrl.parse(assignment.value, self._repo.root).at(stand_in.path)

    def _empty_database(self, assignment: Assignment, engine: Engine, name: str) -> str | None:
        is_address = dsns.is_address(assignment.value)
        with self._locked(engine):
            if not engine.exists(name):
                return None
            replacement = BLOCKED
            variables = self._blocked
            if engine.can_clone:
                if engine.key not in self._empties:
                    self._empties[engine.key] = self._create_empty(engine)
                replacement = self._empties[engine.key].name
                variables = self._empties[engine.key].variables
        variables.append(assignment.variable)
        return engine.url(replacement, assignment.value) if is_address else replacement

    def _create_empty(self, engine: Engine) -> _EmptyStandIn:
        marker: Marker = {"role": "unfinished"}
        if self._run:
            marker = {"role": "clone", "run": self._run}
        name = engine.new_name("empty")
        engine.create(name, marker)
        self._cleanup.callback(self._drop, engine, name)
        return _EmptyStandIn(engine, name, engine.visits(name), [])

    def _drop(self, engine: Engine, name: str) -> None:
        try:
            with self._locked(engine):
                engine.drop_clone(name)
        except HealError as error:
            system.say(f"{name} was left for a later run to collect: {error}")

    def _locked(self, engine: Engine) -> AbstractContextManager[None]:
        return engine.locked() if self._run else nullcontext()

    def confirm(self, seen: Mapping[str, str | None]) -> str | None:
        """Given what a probe saw in the variables: why the tests must not run, if that is so.

        A file was saved first, but nothing could bring back a database on a server.
        """
        on_servers = self._blocked + [
            variable for empty in self._empties.values() for variable in empty.variables
        ]
        for variable in on_servers:
            if self._wirings[0].is_named_in_dotenv(variable, seen.get(variable) or ""):
                return messages.stand_in_replaced(variable, self._store)
        return None

    def hints(self, *, failed: bool = False) -> list[str]:
        """Says so if the command used a stand-in or, having `failed`, may have been blocked."""
        used = []
        for file in self._files.values():
            if saved_files.version(file.path) != file.version:
                used += file.variables
        for empty in self._empties.values():
            if self._was_used(empty):
                used += empty.variables
        if failed:
            used += self._blocked
        if not used:
            return []
        return [messages.stand_in_used(used, self._store)]

    def _was_used(self, empty: _EmptyStandIn) -> bool:
        engine = empty.engine
        with self._locked(engine):
            if not engine.exists(empty.name) or engine.visits(empty.name) != empty.visits:
                return True
            return any(table.rows for table in engine.fingerprint(empty.name).tables.values())
