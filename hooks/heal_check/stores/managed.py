"""A store that heal can read: status, reset, undo and copies, for any engine."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from heal_check import system
from heal_check.errors import Refused, Unreachable
from heal_check.git.repo import Repo
from heal_check.stores import markers, messages, resets
from heal_check.stores.copying.copies import Copies
from heal_check.stores.engine import Engine
from heal_check.stores.errors import CannotCompare, Unfaithful, WrittenMeanwhile
from heal_check.stores.guarding.wiring import Wiring
from heal_check.stores.markers import Marker
from heal_check.stores.reports import Difference, Report, state_of
from heal_check.stores.seeding.seeds import Seed, Seeds
from heal_check.stores.seeding.setup import Checkout
from heal_check.stores.store import Scratch


class ManagedStore:
    """`Store` describes the public methods."""

    def __init__(self, engine: Engine, repo: Repo) -> None:
        self.name = engine.database.name
        self.clones = engine.database.mode == "clone"
        self.engine = engine
        self.wiring = Wiring(engine, repo)
        self._repo = repo
        self._seeds = Seeds(self.wiring, repo)

    def status(self, *, detail: bool = True) -> Report:
        engine = self.engine
        with engine.locked():
            self._collect()
            shared = self._shared()
            if not shared:
                return Report(self.name, "clean" if engine.is_dropped_by_tests() else "missing")
            found: list[Difference] = []
            for name in shared:
                found += self._differences_without_writing(name, detail=detail)
        problem = ""
        if any(map(resets.is_interrupted, shared.values())):
            problem = messages.RESET_WAS_INTERRUPTED
        owned = all(map(_is_owned, shared.values()))
        return Report(self.name, state_of(found), tuple(found), owned, problem)

    def _differences_without_writing(self, name: str, *, detail: bool) -> list[Difference]:
        if not self.engine.can_clone:
            self._require_way_to_seed()
            seed = self._seeds.existing()
            if seed is None:
                raise CannotCompare(messages.seed_not_built(self.name))
            if dumps := self.engine.read_by_dumps(name, seed):
                with dumps as pair:
                    return self._seeds.compare_dumps(pair)
        return self._differences(name, self._seeds.current(), detail=detail)

    def _differences(self, name: str, seed: Seed, *, detail: bool) -> list[Difference]:
        found = self._seeds.compare(name, seed, detail=detail)
        found = found or self.engine.closer_look(name, seed.name)
        if name == self.engine.shared:
            return found
        return [each._replace(message=f"{name}: {each.message}") for each in found]

    def reset(self, *, undo: bool = False, accept_loss: bool = False) -> str:
        with self._writing(accept_loss=accept_loss):
            shared = self._shared()
            for name, marker in shared.items():
                if not _is_owned(marker):
                    raise Refused(messages.not_ours(self.name, name))
            if undo:
                return self._undo(shared)
            return self._restore_seed(list(shared))

    def _restore_seed(self, names: list[str]) -> str:
        engine = self.engine
        self._require_way_to_seed()
        seed = self._seeds.current()
        dirty = [name for name in names if self._needs_reset(name, seed)]
        for name in dirty:
            resets.to_seed(engine, self._seeds, name, seed)
        if engine.shared not in names:
            resets.create(engine, self._seeds, engine.shared)
            return "created from the seed"
        if not dirty:
            return "already clean"
        return messages.restored(whole_undo=not engine.accepts_loss)

    def _needs_reset(self, name: str, seed: Seed) -> bool:
        try:
            return bool(self._differences(name, seed, detail=False))
        except CannotCompare:
            return True

    def _undo(self, shared: dict[str, Marker]) -> str:
        existing = self.engine.names()
        undos = {name: marker.get("undo") or "" for name, marker in shared.items()}
        undos = {name: undo for name, undo in undos.items() if undo in existing}
        if not undos:
            raise Refused(messages.nothing_to_undo(self.name))
        for name, undo in undos.items():
            resets.to_undo(self.engine, name, undo)
        return "has its contents from before the last reset again"

    def adopt(self) -> str:
        engine = self.engine
        with engine.locked():
            shared = self._shared()
            if not shared:
                return "does not exist yet; `heal db reset` creates it"
            for name, marker in shared.items():
                if not _is_owned(marker):
                    engine.mark(name, {"role": "shared"})
        done = f"adopted: heal may now reset {engine.shown()}"
        try:
            self.prepare()
        except Unreachable as error:
            raise Unreachable(f"{self.name} is {done}. But {error}") from None
        return done

    def prepare(self) -> None:
        engine = self.engine
        with self._writing():
            if not engine.can_clone and engine.exists(engine.shared):
                if self._can_build_in_place():
                    self._seeds.current()

    def variables(self) -> Mapping[str, str]:
        return self.wiring.values(self.engine.given(self.engine.shared))

    def share(self, worker: str = "") -> Mapping[str, str]:
        engine = self.engine
        name = engine.for_tests(engine.given(engine.shared), worker)
        with engine.locked():
            if not engine.exists(name):
                resets.create(engine, self._seeds, name)
        return self.variables()

    def copies(
        self, run: str, *, dirty: bool = False, checkout: Checkout | None = None
    ) -> Copies | None:
        with self.engine.locked():
            if not self.engine.can_clone:
                return None
            self._collect()
            seeds = Seeds(self.wiring, self._repo, checkout)
            return Copies(self.wiring, seeds, self._repo, run, dirty=dirty)

    def scratch_databases(self) -> list[Scratch]:
        with self.engine.locked():
            found = self._scratch()
        return [each for each in found if not each.name.startswith("/")]

    def drop_scratch(self, *, saved_data_too: bool) -> list[Scratch]:
        engine = self.engine
        with engine.locked():
            before = self._scratch()
            self._collect()
            unfinished_reset = set()
            for marker in filter(resets.is_interrupted, self._shared().values()):
                unfinished_reset |= markers.needed_by(marker)
            for each in self._scratch():
                is_in_use = each.role == "clone" or self._is_held(each.name)
                if is_in_use or each.name in unfinished_reset:
                    continue
                if saved_data_too or not each.holds_saved_data:
                    engine.drop(each.name)
            left = engine.names()
        return [each for each in before if each.name not in left]

    def _is_held(self, name: str) -> bool:
        holder = (self.engine.marker(name) or {}).get("held_by")
        return bool(holder and system.is_locked(self._repo.home.run_lock(holder)))

    def _scratch(self) -> list[Scratch]:
        roles = {name: (self.engine.marker(name) or {}).get("role") for name in self.engine.names()}
        return [Scratch(name, role) for name, role in sorted(roles.items()) if role]

    @contextmanager
    def _writing(self, *, accept_loss: bool = False) -> Iterator[None]:
        """Surrounds whatever may overwrite the shared store."""
        engine = self.engine
        engine.may_write = True
        engine.accepts_loss = accept_loss
        try:
            with engine.locked():
                for name in self._shared():
                    resets.finish_interrupted(engine, name)
                self._collect()
                yield
        except Unfaithful as error:
            raise Unreachable(messages.no_way_back(self.name, error.losses)) from None
        except WrittenMeanwhile:
            raise Unreachable(messages.written_meanwhile(self.name)) from None
        finally:
            engine.may_write = False
            engine.accepts_loss = False

    def _collect(self) -> None:
        """Drop the scratch databases that nothing needs any more."""
        engine = self.engine
        needed: set[str] = set()
        for marker in self._shared().values():
            needed |= markers.needed_by(marker)
        for name in engine.names():
            marker = engine.marker(name) or {}
            role = marker.get("role")
            if name in needed:
                continue
            if role == "clone" and not system.is_locked(self._repo.home.run_lock(marker["run"])):
                engine.drop_clone(name)
            # An undo stays while the shared database names no other: a test may have removed the
            # marker that named it.
            elif role == "unfinished" or (role == "undo" and needed):
                engine.drop(name)
        engine.recover()

    def _shared(self) -> dict[str, Marker]:
        """The shared database and its workers' siblings that exist, with their markers."""
        engine = self.engine
        names = engine.worker_databases()
        if engine.exists(engine.shared):
            names = [engine.shared, *names]
        return {name: engine.marker(name) or {} for name in names}

    def _can_build_in_place(self) -> bool:
        return self.engine.builds_in_place and all(map(_is_owned, self._shared().values()))

    def _require_way_to_seed(self) -> None:
        """Without scratch databases, the seed is built in the shared one, which must be heal's."""
        if not self.engine.can_clone and not self._can_build_in_place():
            raise Unreachable(messages.no_seed(self.name, in_place=self.engine.builds_in_place))


def _is_owned(marker: Marker) -> bool:
    return marker.get("role") == "shared"
