"""Whether a run's state is one that the log already knows."""

from collections.abc import Callable, Collection, Sequence
from typing import Literal, NamedTuple

from heal_check.model.entries import Entry
from heal_check.model.state import State

Difference = Literal[
    "code",
    "dependencies",
    "environment",
    "working folder",
    "interpreter",
    "runner options",
    "launcher",
    "database",
    "timeout",
    "leftover files",
    "files or services that it uses",
]
OUTSIDE: Difference = "files or services that it uses"
"""Something within the test's reach that no snapshot holds, such as an ignored build or a port."""

_IMPORT_ERRORS = ("ImportError", "ModuleNotFoundError", "Cannot find module")
# Pairs of then and now. Even a rolled-back insert moves a sequence, so that is no change, though
# setting it back is one. A run starts as clean, and only afterwards turns out to be unknown.
_SAME_DATABASE = (("clean", "drifted"), ("unknown", "clean"), ("clean", "unknown"))


def _nothing(failure: Entry) -> Sequence[str]:
    return ()


class Request(NamedTuple):
    """A wish to run one test, with the facts that the gate goes by."""

    state: State
    worktree: str
    clone: str = ""
    head: str | None = None
    alone: bool = False
    cause: bool = False
    hypothesis: bool = False
    person: bool = False
    live: Collection[str] = ()
    """The other runs that hold reservations and are still going."""
    changed_outside: Callable[[Entry], Sequence[str]] = _nothing
    """Which ignored files and services within a failure's reach have changed since."""
    detail: Sequence[str] = ()
    """The options that ask for more output than usual."""
    hiding: Sequence[str] = ()
    """The options that leave out some of the usual output."""
    preceded_by: str | None = None
    """A digest of the tests that will run before it, where that is known."""
    visit: bool = False
    """The tree is a commit that is older than the streak, or that came from elsewhere."""
    set_aside: bool = False
    """It passed on a visit, and none of the work on which it failed has come back."""
    incident_retried: bool = False
    """Another test of its incident has used the one retry."""

    def differences(self, entry: Entry) -> list[Difference]:
        """What differs between a logged run and this one. Nothing means the same state."""
        found = differences(entry, self.state, self.worktree)
        if self.changed_outside(entry):
            found.append(OUTSIDE)
        return found

    def matches(self, entry: Entry, *, but: Collection[str] = ()) -> bool:
        for name in differences(entry, self.state, self.worktree):
            if name not in but:
                return False
        return OUTSIDE in but or not self.changed_outside(entry)


def differences(entry: Entry, state: State, worktree: str) -> list[Difference]:
    then = State.of(entry)
    # After a compile or collection error, even layout may be the fix.
    code_differs = bool(entry.get("exact")) or then.code_hash != state.code_hash
    reinstalled = entry.get("worktree") == worktree and then.installed != state.installed
    same_database = (then.database, state.database) in _SAME_DATABASE
    more_time = state.timeout != then.timeout and not 0 < state.timeout < then.timeout
    differs: dict[Difference, bool] = {
        "code": then.tree != state.tree and code_differs,
        "dependencies": then.dependencies != state.dependencies or reinstalled,
        "environment": then.environment != state.environment,
        "working folder": then.folder != state.folder,
        "interpreter": then.interpreter != state.interpreter,
        "runner options": then.options != state.options,
        "launcher": then.launcher != state.launcher and _is_import_error(entry),
        "database": then.database != state.database and not same_database,
        "timeout": bool(entry.get("cut")) and more_time,
        "leftover files": not set(then.leftovers) <= set(state.leftovers),
    }
    return [name for name, different in differs.items() if different]


def _is_import_error(entry: Entry) -> bool:
    """A launcher may put other folders on the module path, so it can be the fix for one."""
    error = entry.get("error") or ""
    return any(name in error for name in _IMPORT_ERRORS)
