"""Which changes to the config make heal let more through."""

from collections.abc import Iterator
from typing import NamedTuple

from heal_check.config.schema import QUARANTINE_MODES, Config

_LOOSER_WHEN_HIGHER = ("max_attempts", "free_attempts", "agent_releases", "expires_days")
_LOOSER_WHEN_LOWER = ("streak_hours", "min_real_attempts", "require_hypothesis")


class Loosened(NamedTuple):
    key: str
    before: str
    after: str


def looser(old: Config, new: Config) -> Iterator[Loosened]:
    for key in (*_LOOSER_WHEN_HIGHER, *_LOOSER_WHEN_LOWER):
        before = getattr(old.limits, key)
        after = getattr(new.limits, key)
        if before != after and (after > before) == (key in _LOOSER_WHEN_HIGHER):
            yield Loosened(key, str(before).lower(), str(after).lower())
    yield from _of_modes(old, new)
    yield from _of_stores(old, new)
    for key in ("markers", "watch", "runs_tests"):
        if not set(getattr(old, key)) <= set(getattr(new, key)):
            yield Loosened(key, str(list(getattr(old, key))), str(list(getattr(new, key))))


def _of_modes(old: Config, new: Config) -> Iterator[Loosened]:
    if QUARANTINE_MODES.index(new.quarantine) < QUARANTINE_MODES.index(old.quarantine):
        yield Loosened("quarantine", old.quarantine, new.quarantine)
    if old.enforce and not new.enforce:
        yield Loosened("enforce", "true", "false")
    if (old.born_disabled, new.born_disabled) == ("error", "warning"):
        yield Loosened("born_disabled", "error", "warning")
    if (old.on_loop, new.on_loop) == ("ticket", "quarantine"):
        yield Loosened("on_loop", "ticket", "quarantine")
    if old.ledger and not new.ledger:
        yield Loosened("ledger", "a team's", "unset")
    if new.test_command and old.test_command != new.test_command:
        # It decides what a verification runs, and so what counts as evidence.
        before = ", ".join(command for _, command in old.test_command) or "unset"
        yield Loosened(
            "test_command", before, ", ".join(command for _, command in new.test_command)
        )


def _of_stores(old: Config, new: Config) -> Iterator[Loosened]:
    """With fewer stores to clean, a failure is more easily said to be the code's."""
    before = {database.name: database for database in old.databases}
    after = {database.name: database for database in new.databases}
    listed = ", ".join(before) or "unset"
    if new.no_databases and not old.no_databases:
        yield Loosened("databases", listed, "none")
    elif before.keys() - after.keys():
        yield Loosened("databases", listed, ", ".join(after) or "unset")
    for name in before.keys() & after.keys():
        if set(after[name].ignore) - set(before[name].ignore):
            ignored = (str(list(side[name].ignore)) for side in (before, after))
            yield Loosened(f"databases.{name}.ignore", *ignored)
