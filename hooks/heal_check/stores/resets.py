"""Overwrites a shared database, after proving the way back. The caller holds the store's lock."""

from contextlib import suppress

from heal_check.errors import Unreachable
from heal_check.stores import markers, messages
from heal_check.stores.engine import Engine
from heal_check.stores.errors import Unfaithful, WrittenMeanwhile
from heal_check.stores.markers import Marker
from heal_check.stores.progress import step
from heal_check.stores.seeding.seeds import Seed, Seeds

_TRIES = 3


def create(engine: Engine, seeds: Seeds, name: str) -> None:
    seed = seeds.current()
    with step(f"creating {engine.database.name}"):
        if seeds.is_copyable(seed):
            engine.copy(seed.name, name, {"role": "shared", "pending": seed.name})
            engine.mark(name, {"role": "shared", "seed": seed.name})
        else:
            seeds.fill(seed, name, {"role": "shared"})


def to_seed(engine: Engine, seeds: Seeds, name: str, seed: Seed) -> None:
    if seeds.is_copyable(seed):
        engine.remember(seed.name, seed.fingerprint)
        _replace(engine, name, seed.name, seed=seed.name)
        return
    empty = engine.new_name("empty")
    engine.create(empty, {"role": "unfinished"})
    _replace(engine, name, empty, seed=None)
    engine.drop(empty)
    marker = engine.marker(name) or {}
    try:
        seeds.setup.run(name)
    except Unreachable as error:
        raise Unreachable(f"{error}\n{messages.half_reset(engine.database.name)}") from None
    finally:
        engine.mark(name, marker)


def to_undo(engine: Engine, name: str, undo: str) -> None:
    _replace(engine, name, undo, seed=None)


def _replace(engine: Engine, name: str, source: str, seed: str | None) -> None:
    """A write that lands after the undo was made calls for another undo."""
    for _ in range(_TRIES - 1):
        with suppress(WrittenMeanwhile):
            _replace_once(engine, name, source, seed)
            return
    _replace_once(engine, name, source, seed)


def _replace_once(engine: Engine, name: str, source: str, seed: str | None) -> None:
    store = engine.database.name
    earlier_undo = (engine.marker(name) or {}).get("undo")
    keep = engine.new_name("undo")
    marker: Marker = {"role": "shared", "seed": seed, "undo": keep}
    failures: tuple[type[Exception], ...] = (Unfaithful, *engine.errors)
    with step(f"resetting {store}"):
        try:
            engine.replace(source, name, keep, marker)
        except failures as error:
            if "pending" in (engine.marker(name) or {}):
                raise Unreachable(messages.reset_stopped(store, str(error), keep)) from None
            raise
        wrong = [] if engine.atomic else engine.mismatches(source, name)
    if wrong:
        # An undo that was not brought back whole must outlast this command.
        engine.mark(name, {**marker, "seed": None, "spare": earlier_undo})
        raise Unreachable(messages.reset_incomplete(store, wrong, source, keep))
    if earlier_undo and earlier_undo in engine.names():
        if (engine.marker(earlier_undo) or {}).get("role") == "undo":
            engine.drop(earlier_undo)


def is_interrupted(marker: Marker) -> bool:
    return marker.get("role") == "shared" and "pending" in marker


def finish_interrupted(engine: Engine, name: str) -> None:
    """Finish a reset that was killed. Whatever has been written to the database since is kept."""
    marker = engine.marker(name) or {}
    if is_interrupted(marker):
        final = engine.finish_replace(name, marker) or _finish(engine, name, marker)
        engine.mark(name, final)


def _finish(engine: Engine, name: str, marker: Marker) -> Marker:
    source = marker["pending"]
    before = markers.settled(marker)
    after = marker.get("next")
    if not engine.exists(source):
        return before

    def holds(other: str | None) -> bool:
        if not other or not engine.exists(other):
            return False
        return engine.fingerprint(other).content() == now

    now = engine.fingerprint(name).content()
    if after and holds(after.get("undo")):
        return before  # It never began.
    if holds(source):
        return after or before
    if after and engine.atomic:
        # It has been written to since, so there is no telling whether the reset happened.
        return {**after, "seed": None, "spare": before.get("undo")}
    engine.overwrite_saved(source, name, keep=engine.rescue(name))
    return after or before
