"""husky. Its config is a folder of scripts, and git's hooks lie in the ignored `_` inside that."""

from __future__ import annotations

import os
import re

from heal_check import system, text
from heal_check.git.repo import Repo
from heal_check.install import git_hooks
from heal_check.install.edits import Edit

# As in "husky", "husky install .config/husky" and "cd .. && husky web/.husky".
_SET_UP = r'"(?:prepare|postinstall)"\s*:\s*"[^"]*\bhusky(?: install)?(?: ([.\w][\w./-]*))?'


def owns(hook: str) -> bool:
    return hook.endswith(f"/_/{os.path.basename(hook)}") and b'/h"' in (
        system.read_file(hook) or b""
    )


def reaches_heal(repo: Repo, hook: str) -> bool:
    stage = os.path.basename(hook)
    script = f"{os.path.dirname(os.path.dirname(hook))}/{stage}"
    return git_hooks.calls_heal(system.read_file(script), stage)


def plan(repo: Repo) -> list[Edit]:
    scripts = _scripts_folder(repo)
    if scripts is None:
        return []
    found: list[Edit] = []
    for stage in git_hooks.STAGES:
        found += git_hooks.plan(repo, f"{scripts}/{stage}", stage, is_run_by_sh=True)
    ignore = f"{scripts}/_/.gitignore"
    if git_hooks.folder(repo) == f"{scripts}/_" and not os.path.exists(ignore):
        # A new worktree lacks that folder, and plain hooks stand in there until husky is run.
        found.append(Edit(ignore, b"*", "keeps the hooks in it out of git"))
    return found


def plan_removal(repo: Repo) -> list[Edit]:
    scripts = _scripts_folder(repo)
    return list(git_hooks.plan_removal(scripts)) if scripts else []


def _scripts_folder(repo: Repo) -> str | None:
    hooks = git_hooks.folder(repo)
    if os.path.basename(hooks) == "_" and hooks.startswith(f"{repo.root}/"):
        return os.path.dirname(hooks)
    set_up = re.search(_SET_UP, text.decode(repo.read("package.json") or b""))
    if set_up and set_up[1]:
        return os.path.normpath(f"{repo.root}/{set_up[1]}")
    if set_up or os.path.isdir(f"{repo.root}/.husky"):
        return f"{repo.root}/.husky"
    return None
