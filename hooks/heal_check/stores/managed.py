"""A store that heal can read: status, reset and undo for any engine."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from heal_check import system, text
from heal_check.config.schema import Database
from heal_check.errors import Refused, Unreachable
from heal_check.git.repo import Repo
from heal_check.redact import Redactor
from heal_check.stores import Difference, Report, fingerprints
from heal_check.stores.copies import Copies
from heal_check.stores.engine import Engine, Marker
from heal_check.stores.progress import step
from heal_check.stores.seeds import Seed, Seeds, fresh_tag
from heal_check.stores.wiring import Wiring


class ManagedStore:
    def __init__(self, database: Database, repo: Repo, engine: Engine) -> None:
        self.name, self.clones = database.name, database.mode == "clone"
        self.repo, self.engine = repo, engine
        self.wiring = Wiring(engine, repo)
        self.seeds = Seeds(engine, repo, self.wiring)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Every use of the engine: one process at a time, with the driver's errors made into heal's."""
        self.repo.home.prepare()
        try:
            with system.Lock(f"{self.engine.folder}/lock"):
                yield
        except self.engine.errors as error:
            cause = Redactor({"URL": self.engine.database.url})(text.line(str(error)))
            raise Unreachable(
                f"cannot use database {self.name} at {self.engine.shown()}: {cause}. "
                "Check that it is running and that nothing holds it, then try again."
            ) from None

    def status(self, *, detail: bool = True) -> Report:
        engine = self.engine
        with self.locked():
            self.tidy()
            names = self._shared_names()
            if not names:
                return Report(self.name, "clean" if engine.is_dropped_by_tests() else "missing")
            self._require_seed(names)
            seed, found = self.seeds.current(), []
            for name in names:
                prefix = f"{name}: " * (name != engine.shared)
                found += [
                    d._replace(message=prefix + d.message)
                    for d in self.differences(name, seed, detail=detail)
                ]
            state = (
                "clean"
                if not found
                else "drifted"
                if all(d.kind == "sequence" for d in found)
                else "dirty"
            )
            return Report(self.name, state, tuple(found), all(map(self._owns, names)))

    def differences(
        self, name: str, seed: Seed, *, detail: bool = True, copied: bool = False
    ) -> list[Difference]:
        engine = self.engine
        with step(f"comparing {self.name} with its seed"), engine.read(name) as reader:
            live = fingerprints.take(reader, engine.database.ignore, seed.survey)
        tables = fingerprints.differing(seed.survey, live)
        found = list(fingerprints.structure(seed.survey, live))
        copied = copied or (engine.marker(name) or {}).get("seed") == seed.name
        masks = {} if copied or not tables else self.seeds.masks(seed)
        if not detail and not any(masks.get(table) for table in tables):
            return found + [Difference("changed", table, f"{table} differs") for table in tables]
        tables += [
            table
            for table, facts in live["tables"].items()
            if table not in seed.survey["tables"] and facts["digest"][0]
        ]
        if tables:
            with (
                step(f"listing what differs in {self.name}"),
                engine.read(seed.name) as old,
                engine.read(name) as new,
            ):
                found[:0] = [
                    d
                    for t in tables
                    for d in fingerprints.rows(t, (old, new), seed.survey, live, masks, engine.noun)
                ]
        hide = Redactor(self.repo.env, self.repo.root) if found else str
        return [
            d._replace(message=text.name(d.message), samples=tuple(map(hide, d.samples)))
            for d in found
        ]

    def reset(self, *, undo: bool = False) -> str:
        engine = self.engine
        with self.locked():
            self.tidy()
            names = self._shared_names()
            if foreign := [name for name in names if not self._owns(name)]:
                raise Refused(
                    f"heal did not create {foreign[0]} (database {self.name}), so it will not overwrite it. "
                    "If it holds nothing of value, a person can run `heal db adopt` at a terminal. "
                    "Otherwise stop and report this."
                )
            if undo:
                return self._undo(names)
            self._require_seed(names)
            seed = self.seeds.current()
            dirty = [name for name in names if self.differences(name, seed, detail=False)]
            for name in dirty:
                self._replace(name, seed.name, seed.name)
            if engine.shared not in names:
                self._create(engine.shared, seed)
                return "created from the seed"
            return (
                "restored to the seed; `heal db reset --undo` brings the last contents back"
                if dirty
                else "already clean"
            )

    def adopt(self) -> str:
        with self.locked():
            names = self._shared_names()
            for name in names:
                if not self._owns(name):
                    self.engine.mark(name, {"role": "shared"})
        return (
            f"adopted: heal may now reset {self.engine.shown()}"
            if names
            else "does not exist yet; `heal db reset` creates it"
        )

    def variables(self) -> Mapping[str, str]:
        return self.wiring.values(self.engine.given(self.engine.shared))

    def share(self, worker: str = "") -> Mapping[str, str]:
        given = self.engine.given(self.engine.shared)
        with self.locked():
            if not self.engine.exists(name := self.engine.for_tests(given, worker)):
                self._create(name, self.seeds.current())
        return self.variables()

    def copies(self, run: str, *, dirty: bool = False) -> Copies | None:
        with self.locked():
            return Copies(self, run, dirty=dirty) if self.engine.can_clone else None

    def tidy(self) -> None:
        """Finish a reset that was killed, and drop the scratch databases that nothing needs any more."""
        engine, kept = self.engine, set[object]()
        for name in self._shared_names():
            if (
                "pending" in (marker := engine.marker(name) or {})
                and marker.get("role") == "shared"
            ):
                engine.mark(name, marker := self._settle(name, marker))
            kept |= {marker.get("undo"), marker.get("spare")}
        for name in engine.names():
            marker = engine.marker(name) or {}
            role = marker.get("role")
            if role == "clone" and not system.is_locked(self.repo.home.run_lock(marker["run"])):
                self.drop_clone(name)
            elif role == "unfinished" or (role == "undo" and name not in kept and kept - {None}):
                engine.drop(name)

    def _settle(self, name: str, marker: Marker) -> Marker:
        """The marker for a database whose reset was cut short. Whatever has been written to it since is kept."""
        engine, source, look = self.engine, marker.pop("pending"), self.seeds.fingerprint
        after: Marker | None = marker.pop("next", None)
        now = look(name)
        if not engine.exists(source) or (after and now == look(after["undo"])):
            return marker  # It never happened.
        if now == look(source):
            return after or marker
        if after and engine.atomic:  # There is no telling whether it happened, so both undos stay.
            return after | {"seed": None, "spare": marker.get("undo")}
        engine.copy(name, rescued := engine.scratch(fresh_tag("rescued")), {"role": "rescued"})
        system.say(
            f"finishing an interrupted reset of {self.name}. What it held just now is in {rescued}, for you to drop."
        )
        engine.overwrite(source, name)
        return after or marker

    def drop_clone(self, name: str) -> None:
        """Django recreates its test databases without the marker. The one that its URL named vouches for them."""
        test_name = self.engine.for_tests(name, "")
        if test_name != name and self.engine.given(name) == name:
            for other in self.engine.names():
                if other == test_name or other.startswith(f"{test_name}_"):
                    self.engine.drop(other)
        self.engine.drop(name)

    def _require_seed(self, names: list[str]) -> None:
        """Where no scratch database can be made, the seed is built in the shared one, which must then be heal's."""
        if not self.engine.can_clone and not (
            self.engine.builds_in_place and all(map(self._owns, names))
        ):
            borrow = (
                "a person can run `heal db adopt`, so that heal may build it in place"
                if self.engine.builds_in_place
                else 'use reset = "..." instead'
            )
            raise Unreachable(
                f"the user of database {self.name} cannot create databases, so there is no seed to compare "
                f'with. Grant that, or with mode = "shared" {borrow}.'
            )

    def _shared_names(self) -> list[str]:
        return [self.engine.shared] * self.engine.exists(
            self.engine.shared
        ) + self.engine.worker_databases()

    def _owns(self, name: str) -> bool:
        return (self.engine.marker(name) or {}).get("role") == "shared"

    def _create(self, name: str, seed: Seed) -> None:
        with step(f"creating {self.name}"):
            self.engine.copy(seed.name, name, {"role": "shared", "pending": seed.name})
            self.engine.mark(name, {"role": "shared", "seed": seed.name})

    def _replace(self, name: str, source: str, seed: str | None) -> None:
        earlier, keep = (
            (self.engine.marker(name) or {}).get("undo"),
            self.engine.scratch(fresh_tag("undo")),
        )
        with step(f"resetting {self.name}"):
            self.engine.replace(source, name, keep, {"role": "shared", "seed": seed, "undo": keep})
        if (
            earlier in self.engine.names()
            and (self.engine.marker(earlier) or {}).get("role") == "undo"
        ):
            self.engine.drop(earlier)

    def _undo(self, names: list[str]) -> str:
        kept = {name: (self.engine.marker(name) or {}).get("undo") for name in names}
        sources = {name: source for name, source in kept.items() if source in self.engine.names()}
        if not sources:
            raise Refused(
                f"no reset of {self.name} was made from this checkout, so there is nothing to bring back."
            )
        for name, source in sources.items():
            self._replace(name, str(source), None)
        return "has its contents from before the last reset again"
