"""Watches the other databases on a store's server while `setup` runs, and saves them first.

They are the shared database and those that `.env` files name. A `setup` that reads such a file
for itself, or has a name written into it, gets past any redirection.
"""

from __future__ import annotations

from typing import NamedTuple

from heal_check import system
from heal_check.errors import Unreachable
from heal_check.stores import messages
from heal_check.stores.errors import Unfaithful
from heal_check.stores.guarding.wiring import Wiring

_LARGEST_SAVED = 1 << 30


class _Watched(NamedTuple):
    content: object
    saved: str | None


class Neighbours:
    """The caller holds the store's lock."""

    def __init__(self, wiring: Wiring, target: str) -> None:
        self._wiring = wiring
        self._engine = wiring.engine
        self._target = target
        self._shared = [self._engine.shared, self._engine.given(self._engine.shared)]
        self._watched: dict[str, _Watched] = {}

    def __enter__(self) -> Neighbours:
        engine = self._engine
        named = filter(None, map(self._wiring.neighbour_in, self._wiring.assignments))
        for name in dict.fromkeys([*self._shared, *named]):
            if name == self._target:
                continue
            try:
                if name in self._shared or (engine.exists(name) and not self._is_large(name)):
                    self._watched[name] = _Watched(self._content(name), self._save(name))
            except engine.errors:
                # What heal's user may not read, setup is unlikely to be able to harm.
                if name == engine.shared:
                    raise
        return self

    def __exit__(self, *_: object) -> None:
        engine = self._engine
        errors = []
        for name, before in self._watched.items():
            if self._content(name) == before.content:
                if before.saved:
                    engine.drop(before.saved)
                continue
            which = f"database {name}"
            if name == engine.shared:
                which = f"shared database {engine.shown()}"
            message = messages.changed_during_setup(engine.database, which, before.saved)
            if name in self._shared:
                errors.append(message)
            else:
                # A development server may simply have been at work in it.
                system.say(f"warning: {message}")
        if errors:
            raise Unreachable("\n".join(errors))

    def _content(self, name: str) -> object:
        engine = self._engine
        if not engine.exists(name):
            return None
        return engine.fingerprint(name, engine.database.ignore).content()

    def _is_large(self, name: str) -> bool:
        return (self._engine.size(name) or 0) > _LARGEST_SAVED

    def _save(self, name: str) -> str | None:
        """A copy, if the database is not heal's own to overwrite and one can be made."""
        engine = self._engine
        if not self._wiring.is_sql or not engine.can_clone or not engine.exists(name):
            return None
        if engine.marker(name) or self._is_large(name) or not engine.is_free_to_copy(name):
            return None
        saved = engine.new_name("rescued")
        try:
            engine.save(name, saved, {"role": "rescued"})
        except Unfaithful:
            return None
        except engine.errors:
            return None
        return saved
