"""The seed: what `setup` makes of an empty database. It is rebuilt when its inputs change."""

import time
from typing import NamedTuple

from heal_check import cache, text
from heal_check.git.repo import Repo
from heal_check.redact import Redactor
from heal_check.stores import markers, messages
from heal_check.stores.comparing import differences, fingerprints
from heal_check.stores.comparing.fingerprints import Fingerprint
from heal_check.stores.errors import CannotCompare, Unfaithful
from heal_check.stores.guarding.wiring import Wiring
from heal_check.stores.markers import Marker
from heal_check.stores.progress import step
from heal_check.stores.reading import Pair
from heal_check.stores.reports import Difference
from heal_check.stores.seeding.setup import Checkout, Setup

_SEEDS_KEPT = 3
"""Worktrees and branches differ in their migrations, so a few seeds are kept."""
_READER_VERSION = 2
"""Raise it when a reader shows more or otherwise, so that cached fingerprints are taken again."""
_UTC_OFFSETS_IN_HOURS = (-12, 0, 14)
"""The first and the last time zone, and one between them, since they can be two dates apart."""


class Seed(NamedTuple):
    name: str
    fingerprint: Fingerprint


class Seeds:
    """The seeds of the working tree or of another checkout. The caller holds the store's lock."""

    def __init__(self, wiring: Wiring, repo: Repo, checkout: Checkout | None = None) -> None:
        self._engine = wiring.engine
        self._database = wiring.engine.database
        self._repo = repo
        self._is_other_tree = checkout is not None
        self.setup = Setup(wiring, repo, checkout or Checkout(repo.root, repo.env))

    def current(self) -> Seed:
        """The seed for the inputs as they are now, built if there is none."""
        return self._load(self.existing() or self._build())

    def existing(self) -> str | None:
        """The name of the seed for the inputs as they are now."""
        inputs = self.setup.digest()
        for name, marker in self._all().items():
            if marker["inputs"] == inputs and self._suits(name, marker):
                return name
        return None

    def _all(self) -> dict[str, Marker]:
        found = {name: self._engine.marker(name) or {} for name in self._engine.names()}
        return {name: marker for name, marker in found.items() if marker.get("role") == "seed"}

    def _suits(self, name: str, marker: Marker) -> bool:
        if marker.get("other_tree") and not self._is_other_tree:
            # An editable install may have mixed the working tree's code into its setup.
            return False
        wanted = self._engine.locale(self._engine.shared)
        return not wanted or wanted in (marker.get("locale"), self._engine.locale(name))

    def _build(self) -> str:
        engine = self._engine
        marker: Marker = {"role": "seed", "inputs": self.setup.digest(), "built": time.time()}
        if locale := engine.locale(engine.shared):
            marker["locale"] = locale
        if self._is_other_tree:
            marker["other_tree"] = True
        name = self.setup.build()
        try:
            engine.seal(name)
            engine.mark(name, marker)
        except Unfaithful:
            engine.mark(name, marker)
            cache.save(self._cache(name, "copyable"), False, _READER_VERSION)
        self._drop_oldest(but=name)
        return name

    def _drop_oldest(self, but: str) -> None:
        """Seeds of other trees count apart, so that a bisection does not push out the user's."""
        engine = self._engine
        needed = {but}
        if engine.exists(engine.shared):
            needed |= markers.needed_by(engine.marker(engine.shared) or {})
        ages = {
            name: marker["built"]
            for name, marker in self._all().items()
            if name not in needed and marker.get("other_tree", False) == self._is_other_tree
        }
        newest_first = sorted(ages, key=ages.__getitem__, reverse=True)
        for name in newest_first[_SEEDS_KEPT - 1 :]:
            engine.drop(name)

    def _load(self, name: str) -> Seed:
        path = self._cache(name, "fingerprint")
        key = (_READER_VERSION, self._database.ignore)
        if stored := cache.load(path, key):
            return Seed(name, Fingerprint.from_stored(stored))
        with step(f"reading the seed of {self._database.name}"):
            fingerprint = self._engine.fingerprint(name, self._database.ignore)
        cache.save(path, fingerprint.to_stored(), key)
        return Seed(name, fingerprint)

    def _cache(self, seed: str, kind: str) -> str:
        """Under the time of its building too, since some stores use a name again."""
        built = (self._engine.marker(seed) or {}).get("built")
        return f"{self._engine.folder}/{text.digest(seed, built)}.{kind}"

    def is_copyable(self, seed: Seed) -> bool:
        """Whether a copy of the seed is equal to it. That is tried once for each seed."""
        if self._engine.copies_whole or not self._database.setup:
            return True
        path = self._cache(seed.name, "copyable")
        answer: bool | None = cache.load(path, _READER_VERSION)
        if answer is None:
            answer = self._copies_faithfully(seed)
            cache.save(path, answer, _READER_VERSION)
        return answer

    def _copies_faithfully(self, seed: Seed) -> bool:
        engine = self._engine
        if engine.unsavable(seed.name):
            return False
        trial = engine.new_name("trial")
        try:
            with step(f"checking a copy of the seed of {self._database.name}"):
                engine.copy(seed.name, trial, {"role": "unfinished"})
                return not engine.mismatches(seed.name, trial)
        except Unfaithful:
            return False
        finally:
            if trial in engine.names():
                engine.drop(trial)

    def fill(self, seed: Seed, name: str, marker: Marker) -> Seed:
        """Make a new database like the seed: by a copy where that is faithful, else by `setup`.

        Returns the seed, with the fingerprint that the new database has.
        """
        engine = self._engine
        if self.is_copyable(seed):
            engine.copy(seed.name, name, marker)
            return seed
        engine.create(name, marker)
        self.setup.run(name)
        engine.mark(name, marker)
        return Seed(seed.name, engine.fingerprint(name, self._database.ignore))

    def compare(
        self, name: str, seed: Seed, *, detail: bool = True, is_copy: bool = False
    ) -> list[Difference]:
        """How a database differs from a seed. Without `detail`, rows need not be listed."""
        engine = self._engine
        expected = seed.fingerprint
        with step(f"comparing {self._database.name} with its seed"):
            live = engine.fingerprint(name, self._database.ignore, expected)
        structure = [
            *differences.in_schema(expected, live),
            *differences.in_counters(expected, live),
        ]
        tables = differences.changed_tables(expected, live)
        masks: differences.Masks = {}
        if tables and not is_copy and (engine.marker(name) or {}).get("seed") != seed.name:
            masks = self._masks(seed)
        if not detail and not any(masks.get(table) for table in tables):
            return structure + [
                Difference("changed", table, f"{table} differs") for table in tables
            ]
        tables += differences.new_tables_with_rows(expected, live)
        return self._printable(self._in_rows(name, seed, live, tables, masks) + structure)

    def compare_dumps(self, pair: Pair) -> list[Difference]:
        """Like `compare`, for the text of two dumps. A restore may reword a definition there."""
        expected = fingerprints.take(pair.seed, self._database.ignore)
        live = fingerprints.take(pair.live, self._database.ignore)
        found: list[Difference] = []
        for table in differences.changed_tables(expected, live):
            shape = differences.comparable(expected.tables[table], live.tables[table], ())
            seed_rows = pair.seed.rows(table, shape)
            live_rows = pair.live.rows(table, shape)
            found += differences.in_rows(table, shape, seed_rows, live_rows, self._engine.noun)
        has_the_same_objects = expected.schema.keys() == live.schema.keys()
        if not has_the_same_objects:
            found += differences.in_schema(expected, live)
        elif not found and expected.schema != live.schema:
            raise CannotCompare(messages.seed_is_only_a_dump(self._database.name))
        return self._printable([*found, *differences.in_counters(expected, live)])

    def _in_rows(
        self, name: str, seed: Seed, live: Fingerprint, tables: list[str], masks: differences.Masks
    ) -> list[Difference]:
        if not tables:
            return []
        engine = self._engine
        found: list[Difference] = []
        with (
            step(f"listing what differs in {self._database.name}"),
            engine.read(seed.name) as seed_reader,
            engine.read(name) as live_reader,
        ):
            for table in tables:
                now = live.tables[table]
                before = seed.fingerprint.tables.get(table)
                shape = differences.comparable(before or now, now, masks.get(table, ()))
                seed_rows = seed_reader.rows(table, shape) if before else iter(())
                live_rows = live_reader.rows(table, shape)
                found += differences.in_rows(table, shape, seed_rows, live_rows, engine.noun)
        return found

    def _printable(self, found: list[Difference]) -> list[Difference]:
        if not found:
            return []
        hide = Redactor(self._repo.env, self._repo.root)
        return [
            each._replace(message=text.name(each.message), samples=tuple(map(hide, each.samples)))
            for each in found
        ]

    def _masks(self, seed: Seed) -> differences.Masks:
        """This takes a second run of `setup`, so it is only for a database that is no copy."""
        engine = self._engine
        if not self._database.setup or not engine.can_clone:
            return {}
        path = self._cache(seed.name, "masks")
        masks: differences.Masks | None = cache.load(path, _READER_VERSION)
        if masks is None:
            built = (engine.marker(seed.name) or {})["built"]
            days = _dates_on_earth(built)
            twin = self.setup.build()
            with engine.read(seed.name) as first, engine.read(twin) as second:
                masks = differences.volatile_columns(first, second, days)
            engine.drop(twin)
            cache.save(path, masks, _READER_VERSION)
        return masks


def _dates_on_earth(moment: float) -> list[str]:
    """The date in every time zone, since the server, the driver or `setup` may choose any."""
    clocks = [time.gmtime(moment + hours * 3600) for hours in _UTC_OFFSETS_IN_HOURS]
    return [time.strftime("%Y-%m-%d", clock) for clock in clocks]
