"""One run's throwaway copies of a store, and the proof that the tests really used them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from heal_check import system
from heal_check.errors import Unreachable
from heal_check.stores import Difference, fingerprints
from heal_check.stores.progress import step
from heal_check.stores.seeds import Seed, fresh_tag

if TYPE_CHECKING:
    from heal_check.stores.managed import ManagedStore


class Copies:
    """The command gets the copy named "". A worker named `lane|worker` is a child of the runner that has `lane`."""

    def __init__(self, store: ManagedStore, run: str, *, dirty: bool) -> None:
        """The caller holds the store's lock. With `dirty`, the copies are of the shared store and not of the seed."""
        store.tidy()
        self._store, self._engine, self._run = store, store.engine, run
        self._seed = store.seeds.current()
        self._source = self._seed._replace(name=store.engine.shared) if dirty else self._seed
        self._marker = {"role": "clone", "run": run}
        self._bases: dict[str, Seed] = {}
        self._origins: dict[str, Seed] = {}
        self._tested: set[str] = set()
        self._given: dict[str, str] = {}
        self._used: dict[str, str] = {}
        self._visits: dict[str, object] = {}
        self._surveys: dict[str, fingerprints.Survey] = {}
        self._shared: object = None
        self._opened: set[str] = set()
        self._confirmed = False
        self._diverted: str | None = None

    def variables(self, worker: str = "") -> dict[str, str]:
        """A worker's own copy, made the first time that it asks."""
        engine, marker = self._engine, self._marker
        if worker not in self._given:
            with self._store.locked(), step(f"copying {self._store.name}"):
                origin = self._base(worker.rpartition("|")[0]) if worker else self._source
                given = self._given[worker] = engine.scratch(fresh_tag("clone"))
                used = self._used[worker] = engine.for_tests(given, worker)
                if used != given:
                    engine.create(given, marker)
                engine.copy(origin.name, used, marker)
                self._origins[used] = origin
        return self._store.wiring.values(self._given[worker])

    def _base(self, parent: str) -> Seed:
        """What a process's workers start from: its own copy, if a global setup or a script has prepared that.

        What tests wrote there is not handed on.
        """
        if parent not in self._bases:
            origin = self._origins[name := self._used[parent]]
            self._bases[parent] = origin if parent in self._tested else self._prepared(name, origin)
        return self._bases[parent]

    def _prepared(self, name: str, origin: Seed) -> Seed:
        engine = self._engine
        if not engine.exists(name):
            return origin
        with engine.read(name) as reader:
            now = fingerprints.take(reader, engine.database.ignore, origin.survey)
        if fingerprints.content(now) == fingerprints.content(origin.survey):
            return origin
        if not engine.is_free_to_copy(name):
            system.say(
                f"workers do not get what was written to {self._store.name} before they started, since something is "
                f"still connected to it. Close that connection, or write it in databases.{self._store.name}.setup."
            )
            return origin
        engine.copy(name, base := engine.scratch(fresh_tag("base")), self._marker)
        return Seed(base, now)

    def release(self) -> None:
        with self._store.locked():
            for name in self._engine.names():
                if (self._engine.marker(name) or {}).get("run") == self._run:
                    self._store.drop_clone(name)

    def hazard(self, command: str) -> str | None:
        return next(self._store.wiring.hazards(command, probed=True), None)

    def make_way(self, command: str) -> None:
        """Django's own runner builds its test database unless told to keep it, and balks at one that exists."""
        if self._store.wiring.django_would_ask(command):
            with self._store.locked():
                self._engine.drop(self._used[""])

    def confirm(self, values: Mapping[str, str | None], worker: str) -> str | None:
        """Note where the tests' variables point. Returns why they must not run, if that is the shared store."""
        wiring, given = self._store.wiring, self._given.get(worker) or self._given[""]
        self._tested.add(worker)
        for name, expected in wiring.values(given).items():
            value = values.get(name) or ""
            if value != expected and not any(
                self._engine.locate(value) == other for other in self._given.values()
            ):
                self._diverted = f"something replaced heal's {name} before the tests ran: a .env override, a Makefile or a conftest"
                if value and wiring.is_shared(value):
                    return (
                        f"{self._diverted}. It now points at the shared database. "
                        "Let the value from the environment win."
                    )
        self._confirmed = True
        return None

    def opened(self, path: str) -> None:
        self._opened.add(path)

    def watch(self) -> None:
        """Note how the copies stand before a run, so that afterwards it shows whether they were used."""
        with self._store.locked():
            self._note_visits(*self._used.values())

    def arm(self) -> None:
        """Note how the shared store stands too, before a run whose result is to be evidence."""
        with self._store.locked():
            self._shared = self._store.seeds.fingerprint(self._engine.shared)
            self._note_visits(self._engine.shared, *self._used.values())

    def missed(self, *, failed: bool, probed: bool) -> str | None:
        """After `watch` and a run: why its tests may not have had a copy, if that matters."""
        if probed:  # Each test that ran was preceded by `confirm`.
            return self._diverted
        with self._store.locked():
            matters = failed or self._engine.exists(self._engine.shared)
            return self._no_sign() if matters and not self._were_used(self._visited()) else None

    def doubt(self) -> str | None:
        """After `arm` and a run: why it may not have been on a clean copy, or None if it provably was."""
        engine, name = self._engine, self._store.name
        with self._store.locked():
            visited = self._visited()
            if self._store.seeds.fingerprint(engine.shared) != self._shared:
                return f"the shared database {name} changed during the run, so the test did not use its clean copy"
            if self._diverted:
                return self._diverted
            used_copy = self._were_used(visited)
            if not used_copy and not self._confirmed:
                return self._no_sign()
            may_have_read = engine.shared in visited or (
                self._visits[engine.shared] is None and not used_copy
            )
            if self._shared is not None and may_have_read:
                if any(
                    d.kind != "sequence"
                    for d in self._store.differences(engine.shared, self._seed, detail=False)
                ):
                    return f"the test may have read the shared database {name}, which is dirty"
        return None

    def _note_visits(self, *names: str) -> None:
        for name in names * 2:  # Asking may itself move the value, once.
            self._visits[name] = self._engine.visits(name)

    def _visited(self) -> set[str]:
        return {
            name
            for name, was in self._visits.items()
            if name in self._opened or self._engine.visits(name) != was
        }

    def _were_used(self, visited: set[str]) -> bool:
        clean, look = fingerprints.content(self._seed.survey), self._store.seeds.fingerprint
        return bool(visited - {self._engine.shared}) or any(
            look(name) != clean for name in self._used.values()
        )

    def _no_sign(self) -> str:
        return (
            f"nothing shows that the clean copy of {self._store.name} reached the test. "
            f"Check that no container or script drops {' or '.join(dict(self._engine.database.env))}."
        )

    def changes(self, worker: str) -> list[str]:
        """The tables that a worker's copy has left different from its start, and that changed since the last call."""
        name = self._used.get(worker) or self._used[""]
        first = self._origins[name].survey
        with self._store.locked():
            if not self._engine.exists(name):
                return []
            with self._engine.read(name) as reader:
                now = fingerprints.take(reader, self._engine.database.ignore, first)
        before, self._surveys[name] = self._surveys.get(name, first), now

        def digest(taken: fingerprints.Survey, table: str) -> object:
            return taken["tables"].get(table, {}).get("digest")

        return [
            t for t in now["tables"] if digest(now, t) not in (digest(before, t), digest(first, t))
        ]

    def leftovers(self) -> list[Difference]:
        engine = self._engine
        with self._store.locked():
            origins = {
                name: origin for name, origin in self._origins.items() if engine.exists(name)
            }
            if engine.is_dropped_by_tests():
                if origins != self._origins or not all(map(engine.marker, origins)):
                    raise Unreachable(
                        "heal cannot tell what was left behind, since Django replaced the copy with its own. "
                        "Run it again with --reuse-db and no --create-db, or with --keepdb for manage.py test."
                    )
                prefix = f"{self._used['']}_"  # Django's own runner makes a numbered copy for each process.
                origins |= {
                    name: self._source
                    for name in engine.names()
                    if name.removeprefix(prefix).isdigit()
                }
            found = [
                d
                for name, origin in origins.items()
                for d in self._store.differences(name, origin, copied=True)
            ]
        sequences = {
            d.subject: d for d in found if d.kind == "sequence"
        }  # Each worker moves the same ones.
        return [*(d for d in found if d.kind != "sequence"), *sequences.values()]
