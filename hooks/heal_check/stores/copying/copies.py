"""One run's throwaway copies of a store."""

from collections.abc import Mapping

from heal_check import system
from heal_check.errors import Unreachable
from heal_check.git.repo import Repo
from heal_check.stores import messages
from heal_check.stores.comparing.fingerprints import Fingerprint, take_rows
from heal_check.stores.copying.usage import Usage
from heal_check.stores.guarding.hazards import Hazards
from heal_check.stores.guarding.wiring import Wiring
from heal_check.stores.markers import Marker
from heal_check.stores.progress import step
from heal_check.stores.reports import Difference
from heal_check.stores.seeding.seeds import Seed, Seeds

COMMAND = ""
"""The worker name of the command itself. A worker `a|b` is a child of the process that is `a`."""


class Copies:
    def __init__(self, wiring: Wiring, seeds: Seeds, repo: Repo, run: str, *, dirty: bool) -> None:
        """The caller holds the store's lock. With `dirty`, the shared store is what is copied."""
        engine = wiring.engine
        self._engine = engine
        self._database = engine.database
        self._wiring = wiring
        self._seeds = seeds
        self._hazards = Hazards(wiring, repo, repo.root)
        self._marker: Marker = {"role": "clone", "run": run}
        self._seed = seeds.current()
        self._source = self._seed
        if dirty and engine.exists(engine.shared):
            self._source = Seed(engine.shared, self._seed.fingerprint)
        # For each worker: the database that its variables name, and the one that its tests use.
        # They differ under Django.
        self._given: dict[str, str] = {}
        self._used: dict[str, str] = {}
        # For each process that has workers: what they start from.
        self._bases: dict[str, Seed] = {}
        # For each copy: what it started as, and what it held when `changes` last looked.
        self._origins: dict[str, Seed] = {}
        self._last_seen: dict[str, Fingerprint] = {}
        self._workers_with_tests: set[str] = set()
        self._usage = Usage(wiring, seeds, self._seed, self._origins)

    @property
    def shared_file(self) -> str | None:
        """The shared store's path, if it is a file that a test could open without the variables."""
        return self._engine.shared if self._wiring.kind == "sqlite" else None

    def variables(self, worker: str = COMMAND) -> dict[str, str]:
        """Point a worker at its own copy, which is made the first time that it asks."""
        if worker not in self._given:
            with self._engine.locked(), step(f"copying {self._database.name}"):
                self._make_copy(worker)
        return self._wiring.values(self._given[worker])

    def _make_copy(self, worker: str) -> None:
        engine = self._engine
        origin = self._source
        if worker != COMMAND:
            origin = self._base(parent=worker.rpartition("|")[0])
        given = engine.new_name("clone")
        used = engine.for_tests(given, worker)
        if used != given:
            engine.create(given, self._marker)
        if origin.name == self._seed.name:
            origin = self._seeds.fill(self._seed, used, self._marker)
        else:
            engine.copy(origin.name, used, self._marker)
        self._given[worker] = given
        self._used[worker] = used
        self._origins[used] = origin

    def _base(self, parent: str) -> Seed:
        """What a process's workers start from: its own copy, if a global setup has prepared that.

        What tests wrote there is not handed on.
        """
        if parent not in self._bases:
            name = self._used[parent]
            if parent in self._workers_with_tests or not self._engine.exists(name):
                self._bases[parent] = self._origins[name]
            else:
                self._bases[parent] = self._prepared(name)
        return self._bases[parent]

    def _prepared(self, name: str) -> Seed:
        engine = self._engine
        origin = self._origins[name]
        now = engine.fingerprint(name, self._database.ignore, origin.fingerprint)
        if now.content() == origin.fingerprint.content():
            return origin
        if not engine.is_free_to_copy(name):
            system.say(messages.workers_start_from_seed(self._database.name))
            return origin
        base = engine.new_name("base")
        engine.copy(name, base, self._marker)
        return Seed(base, now)

    def release(self) -> None:
        engine = self._engine
        with engine.locked():
            for name in engine.names():
                if (engine.marker(name) or {}).get("run") == self._marker["run"]:
                    engine.drop_clone(name)

    def hazard(self, command: str) -> str | None:
        """Why a test command might not use its copy, and how to mend that."""
        return self._hazards.for_tests(command)

    def start(self, command: str) -> None:
        """Get ready for an ordinary run, after which `missed` may be asked."""
        if self._hazards.django_would_ask(command):
            # Django's own runner builds its test database, and balks at one that exists.
            with self._engine.locked():
                self._engine.drop(self._used[COMMAND])
        self._usage.watch()

    def missed(self, *, failed: bool, probed: bool) -> str | None:
        return self._usage.missed(failed=failed, probed=probed)

    def arm(self) -> None:
        """Get ready for a run whose result is to be evidence, after which `doubt` may be asked."""
        self._usage.arm()

    def doubt(self) -> str | None:
        return self._usage.doubt()

    def confirm(self, seen: Mapping[str, str | None], worker: str) -> str | None:
        """Note where a worker's variables point. Returns why its tests must not run, if so."""
        self._workers_with_tests.add(worker)
        own = self._given.get(worker) or self._given[COMMAND]
        return self._usage.confirm(seen, own, self._given.values())

    def opened(self, path: str) -> str | None:
        """Note that a test opened a SQLite file. Returns why it must not, if that is so."""
        self._usage.opened(path)
        if path == self.shared_file:
            return messages.opened_by_path(self._database, self._engine.shown())
        return None

    def changes(self, worker: str) -> list[str]:
        """The tables of a worker's copy that changed since the last call, and not back again."""
        engine = self._engine
        name = self._used.get(worker) or self._used[COMMAND]
        first = self._origins[name].fingerprint
        before = self._last_seen.get(name, first)
        with engine.locked():
            if not engine.exists(name):
                return []
            with engine.read(name) as reader:
                now = take_rows(reader, self._database.ignore, before)
        self._last_seen[name] = now
        return [
            table
            for table in now.tables
            if now.content_of(table) not in (before.content_of(table), first.content_of(table))
        ]

    def leftovers(self) -> list[Difference]:
        """How all the copies now differ from what they started as."""
        found: list[Difference] = []
        with self._engine.locked():
            is_copy = self._seeds.is_copyable(self._seed)
            for name, origin in self._surviving_copies().items():
                found += self._seeds.compare(name, origin, is_copy=is_copy)
        # Each worker moves the same sequences, so they are named once.
        sequences = {each.subject: each for each in found if each.kind == "sequence"}
        return [each for each in found if each.kind != "sequence"] + list(sequences.values())

    def _surviving_copies(self) -> dict[str, Seed]:
        engine = self._engine
        copies = {name: origin for name, origin in self._origins.items() if engine.exists(name)}
        if not engine.is_dropped_by_tests():
            return copies
        if copies.keys() != self._origins.keys() or not all(map(engine.marker, copies)):
            raise Unreachable(messages.DJANGO_REPLACED_THE_COPY)
        # Django's own runner makes a numbered copy for each process.
        prefix = f"{self._used[COMMAND]}_"
        for name in engine.names():
            if name.removeprefix(prefix).isdigit():
                copies[name] = self._source
        return copies
