"""Watches the other databases on a store's server during a command, and saves them first.

They are the shared database and those that `.env` files name. A command that reads such a file for
itself, or has a name written into it, gets past any redirection. The saved copy is a standby. It
serves run after run, for as long as its database stays as it is.
"""

from __future__ import annotations

import json
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from heal_check import cache, system, text
from heal_check.errors import Unreachable
from heal_check.git.repo import Repo
from heal_check.stores import messages
from heal_check.stores.comparing.fingerprints import Fingerprint
from heal_check.stores.errors import Unfaithful
from heal_check.stores.guarding import keeping
from heal_check.stores.guarding.wiring import Wiring
from heal_check.stores.markers import Marker
from heal_check.stores.project import dotenv

_LARGEST_WATCHED = 1 << 30
_LARGEST_ALWAYS_WATCHED = 100 << 20
_SETUP = "setup"


class _Content(NamedTuple):
    digest: str
    """Of all that a database holds. Empty if it does not exist."""
    rows: int


class _Watched(NamedTuple):
    content: _Content
    standby: str | None


class Neighbours:
    """For the tests of a `run`, or with None for `setup`. The caller holds the store's lock."""

    def __init__(self, wiring: Wiring, repo: Repo, run: str | None) -> None:
        self._wiring = wiring
        self._engine = wiring.engine
        self._repo = repo
        self._holder = run or _SETUP
        self._shared = [self._engine.shared, self._engine.given(self._engine.shared)]
        self._watched: dict[str, _Watched] = {}

    def watch(self, but: Iterable[str]) -> None:
        """Note how they stand, except for the databases that the command is meant to use."""
        engine = self._engine
        names = [name for name in map(self._wiring.neighbour_in, self._wiring.assignments) if name]
        if self._holder == _SETUP:
            names += self._shared
        names = sorted(set(names) - set(but))
        if names and self._wiring.is_sql:
            self._settle_after_kills()
        for name in names:
            try:
                if self._is_worth_watching(name):
                    content = self._content(name)
                    self._watched[name] = _Watched(content, self._standby(name, content))
            except engine.errors:
                # What heal's user may not read, the command is unlikely to be able to harm.
                if name == engine.shared and self._holder == _SETUP:
                    raise

    @property
    def watched(self) -> list[str]:
        return list(self._watched)

    def report(self) -> None:
        """Say which have changed. For `setup` to change the shared database is an error."""
        engine = self._engine
        errors = []
        for name, before in self._watched.items():
            is_forbidden = self._holder == _SETUP and name in self._shared
            try:
                has_changed = self._content(name) != before.content
            except engine.errors as error:
                if is_forbidden:
                    raise
                # A migration may be at work there. Its standby stays held, for the next command.
                system.say(messages.cannot_tell_if_changed(text.line(str(error))))
                continue
            if before.standby:
                self._settle(before.standby, has_changed=has_changed)
            if has_changed and is_forbidden:
                errors.append(self._changed_by_setup(name, before.standby))
            elif has_changed:
                system.say(messages.neighbour_changed(name, before.standby, engine.database.name))
        if errors:
            raise Unreachable("\n".join(errors))

    def _changed_by_setup(self, name: str, standby: str | None) -> str:
        engine = self._engine
        which = f"database {name}"
        if name == engine.shared:
            which = f"shared database {engine.shown()}"
        return messages.changed_during_setup(engine.database, which, standby)

    def _is_worth_watching(self, name: str) -> bool:
        engine = self._engine
        is_for_setup = self._holder == _SETUP
        if is_for_setup and name in self._shared:
            return True
        if not engine.exists(name):
            return False
        size = engine.size(name) or 0
        if size <= _LARGEST_ALWAYS_WATCHED:
            return True
        # Reading a large one twice would slow every run down, so that takes a reason.
        if not is_for_setup and not dotenv.files_that_parse_it(self._repo, dotenv.TEST_FILES):
            return False
        if size > _LARGEST_WATCHED:
            system.say(messages.too_large_to_save(name, engine.database.name))
        return size <= _LARGEST_WATCHED

    def _content(self, name: str) -> _Content:
        """Tables that the store can tell are as they were last time are not read."""
        engine = self._engine
        if not engine.exists(name):
            return _Content("", 0)
        ignore = engine.database.ignore if name == engine.shared else ()
        path = f"{engine.folder}/{text.digest(name)}.watched"
        stored = cache.load(path)
        now = engine.fingerprint(name, ignore, Fingerprint.from_stored(stored) if stored else None)
        if now.to_stored() != stored:
            cache.save(path, now.to_stored())
        digest = text.digest(json.dumps(now.content(), sort_keys=True))
        return _Content(digest, sum(table.rows for table in now.tables.values()))

    def _copies(self) -> dict[str, Marker]:
        markers = {name: self._engine.marker(name) or {} for name in self._engine.names()}
        return {name: marker for name, marker in markers.items() if "of" in marker}

    def _standby(self, name: str, content: _Content) -> str | None:
        """A copy that holds `content`, if the database is not heal's own and one can be made."""
        engine = self._engine
        if not self._wiring.is_sql or not content.digest or engine.marker(name):
            return None
        if (engine.size(name) or 0) > _LARGEST_WATCHED:
            return None
        held: Marker = {
            "role": "standby",
            "of": name,
            "content": content.digest,
            "rows": content.rows,
            "built": time.time(),
            "held_by": self._holder,
        }
        for copy, marker in self._copies().items():
            if marker["of"] != name or marker["role"] != "standby" or "held_by" in marker:
                continue
            if marker["content"] == content.digest:
                engine.mark(copy, held)
                return copy
            engine.drop(copy)
        return self._copy(name, held)

    def _copy(self, name: str, marker: Marker) -> str | None:
        engine = self._engine
        if not engine.can_clone and not engine.builds_in_place:
            return None
        copy = engine.new_name("kept")
        failures: tuple[type[Exception], ...] = (Unreachable, *engine.errors)
        try:
            # One that lacks a broken view is far better than none.
            with suppress(Unfaithful):
                engine.copy_live(name, copy, {"role": "unfinished"})
        except failures:
            if copy in engine.names():
                engine.drop(copy)
            return None
        engine.mark(copy, marker)
        return copy

    def _settle(self, standby: str, *, has_changed: bool) -> None:
        """Keep it for good if its database has changed. Otherwise the next run may have it."""
        engine = self._engine
        marker = engine.marker(standby) or {}
        was_for_setup = marker.pop("held_by") == _SETUP
        if has_changed:
            engine.mark(standby, {**marker, "role": "rescued"})
            self._drop_surplus(marker["of"])
        elif was_for_setup and marker["of"] == engine.shared:
            engine.drop(standby)
        else:
            engine.mark(standby, marker)

    def _drop_surplus(self, name: str) -> None:
        rescued = {
            copy: marker
            for copy, marker in self._copies().items()
            if marker["of"] == name and marker["role"] == "rescued"
        }
        oldest_first = sorted(rescued, key=lambda copy: rescued[copy]["built"])
        for copy in keeping.surplus(oldest_first, lambda copy: rescued[copy].get("rows", 0)):
            self._engine.drop(copy)

    def _settle_after_kills(self) -> None:
        for copy, marker in self._copies().items():
            holder = marker.get("held_by")
            # `setup` runs under the store's lock, so no other can be at work now.
            if not holder or system.is_locked(self._repo.home.run_lock(holder)):
                continue
            try:
                has_changed = self._content(marker["of"]).digest != marker["content"]
            except self._engine.errors:
                continue  # It stays held until its database can be read.
            self._settle(copy, has_changed=has_changed)
            if has_changed:
                store = self._engine.database.name
                system.say(messages.changed_since_a_kill(marker["of"], copy, store))
