"""Whether a run's state is one that the log already knows."""

from heal_check.model.entries import Entry
from heal_check.model.state import State

_IMPORT_ERRORS = ("ImportError", "ModuleNotFoundError", "Cannot find module")
# Then and now. Even a rolled-back insert moves a sequence, so that is no change, though setting it back is one.
# A run starts as clean, and only afterwards turns out to be unknown.
_SAME_DATABASE = (("clean", "drifted"), ("unknown", "clean"), ("clean", "unknown"))


def differences(entry: Entry, state: State, worktree: str) -> list[str]:
    """What differs between a logged run and the present one. Nothing means the same state."""
    then, here = State.of(entry), entry.get("worktree") == worktree
    import_error = any(name in (entry.get("error") or "") for name in _IMPORT_ERRORS)
    differs = {
        # After a compile or collection error, even layout may be the fix.
        "code": then.tree != state.tree
        and (bool(entry.get("exact")) or then.code_hash != state.code_hash),
        "dependencies": then.dependencies != state.dependencies
        or (here and then.installed != state.installed),
        "environment": then.environment != state.environment,
        "working folder": then.folder != state.folder,
        "interpreter": then.interpreter != state.interpreter,
        "runner options": then.options != state.options,
        "launcher": import_error and then.launcher != state.launcher,
        "database": then.database != state.database
        and (then.database, state.database) not in _SAME_DATABASE,
        "timeout": bool(entry.get("cut"))
        and state.timeout != then.timeout
        and not 0 < state.timeout < then.timeout,
        "leftover files": bool(set(then.leftovers) - set(state.leftovers)),
    }
    return [name for name, different in differs.items() if different]
