"""The evidence for whether a run's tests used their copies, and not the shared store."""

from collections.abc import Collection, Mapping

from heal_check.stores import messages
from heal_check.stores.guarding.wiring import Wiring
from heal_check.stores.seeding.seeds import Seed, Seeds


class Usage:
    """`origins` maps each copy, as it is made, to what it started as."""

    def __init__(
        self, wiring: Wiring, seeds: Seeds, seed: Seed, origins: Mapping[str, Seed]
    ) -> None:
        self._wiring = wiring
        self._engine = wiring.engine
        self._database = wiring.engine.database
        self._seeds = seeds
        self._seed = seed
        self._origins = origins
        self._visits: dict[str, object] = {}
        self._opened: set[str] = set()
        self._shared_before: object = None
        self._variables_arrived = False
        self._diversion: str | None = None

    def confirm(
        self, seen: Mapping[str, str | None], own: str, others: Collection[str]
    ) -> str | None:
        """Note what a probe saw in the variables, which should name `own` or one of the `others`.

        Returns why the tests must not run, if they point at a database with real data.
        """
        wiring = self._wiring
        for variable, expected in wiring.values(own).items():
            value = seen.get(variable) or ""
            if value == expected or self._engine.locate(value) in others:
                continue
            self._diversion = messages.variable_replaced(variable)
            if value and wiring.is_shared(value):
                return messages.pointed_back(variable, "the shared database")
            if ":memory:" not in value and wiring.is_named_in_dotenv(variable, value):
                return messages.pointed_back(variable, "the database in .env")
        self._variables_arrived = True
        return None

    def opened(self, path: str) -> None:
        self._opened.add(path)

    def watch(self) -> None:
        """Note how the copies stand before a run, so that `missed` can tell if they were used."""
        with self._engine.locked():
            self._note_visits(*self._origins)

    def missed(self, *, failed: bool, probed: bool) -> str | None:
        """After `watch` and a run: why its tests may not have had a copy, if that matters."""
        if probed:  # Each test that ran was preceded by `confirm`.
            return self._diversion
        with self._engine.locked():
            matters = failed or self._engine.exists(self._engine.shared)
            if matters and not self._used_a_copy(self._visited()):
                return messages.no_sign_of_use(self._database)
        return None

    def arm(self) -> None:
        """Note how the shared store stands too, before a run whose result is to be evidence."""
        with self._engine.locked():
            self._shared_before = self._content(self._engine.shared)
            self._note_visits(self._engine.shared, *self._origins)

    def doubt(self) -> str | None:
        """After `arm` and a run: why it may not have been on a copy. None if it provably was."""
        shared = self._engine.shared
        with self._engine.locked():
            visited = self._visited()
            if self._content(shared) != self._shared_before:
                return messages.shared_changed(self._database.name)
            if self._diversion:
                return self._diversion
            used_a_copy = self._used_a_copy(visited)
            if not used_a_copy and not self._variables_arrived:
                return messages.no_sign_of_use(self._database)
            visits_are_unknown = self._visits[shared] is None
            may_have_read_shared = shared in visited or (visits_are_unknown and not used_a_copy)
            if may_have_read_shared and self._shared_is_dirty():
                return messages.may_have_read_dirt(self._database.name)
        return None

    def _shared_is_dirty(self) -> bool:
        if self._shared_before is None:
            return False
        found = self._seeds.compare(self._engine.shared, self._seed, detail=False)
        return any(difference.kind != "sequence" for difference in found)

    def _note_visits(self, *names: str) -> None:
        for name in names:
            self._engine.visits(name)  # Asking may itself move the value, once.
            self._visits[name] = self._engine.visits(name)

    def _visited(self) -> set[str]:
        return {
            name
            for name, before in self._visits.items()
            if name in self._opened or self._engine.visits(name) != before
        }

    def _used_a_copy(self, visited: set[str]) -> bool:
        if visited - {self._engine.shared}:
            return True
        clean = self._seed.fingerprint.content()
        return any(self._content(name) != clean for name in self._origins)

    def _content(self, name: str) -> object:
        engine = self._engine
        if not engine.exists(name):
            return None
        return engine.fingerprint(name, self._database.ignore, self._seed.fingerprint).content()
