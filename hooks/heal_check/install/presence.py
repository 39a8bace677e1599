"""Whether git's hooks still reach heal. A hook manager may replace or hide them at any time."""

from __future__ import annotations

import os

from heal_check import system
from heal_check.context import Context
from heal_check.git.repo import Repo
from heal_check.install import git_hooks, locating, messages

_COMMIT_STAGES = ("pre-commit", "prepare-commit-msg")


def notice(context: Context) -> str | None:
    """What to tell the user, if heal was set up in this clone and its commit hooks are gone."""
    repo = context.repo
    if not locating.has_launcher(repo) or not locating.is_adopted(repo):
        return None
    hooks = git_hooks.folder(repo)
    gone = [stage for stage in _COMMIT_STAGES if not reaches_heal(repo, hooks, stage)]
    return messages.hooks_gone(gone, context.heal) if gone else None


def reaches_heal(repo: Repo, hooks: str, stage: str) -> bool:
    path = f"{hooks}/{stage}"
    if not os.access(path, os.X_OK):
        return False
    if git_hooks.calls_heal(system.read_file(path), stage):
        return True
    from heal_check.install.managers import MANAGERS  # Most repositories have none.

    return any(manager.owns(path) and manager.reaches_heal(repo, path) for manager in MANAGERS)
