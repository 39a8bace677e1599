"""husky. Its config is a folder of scripts, and git's hooks lie in the ignored `_` inside that."""

from __future__ import annotations

import os
import re

from heal_check import system, text
from heal_check.git.repo import Repo
from heal_check.install import git_hooks
from heal_check.install.edits import Edit

# As in "husky", "husky install .config/husky" and "cd .. && husky web/.husky".
_SET_UP = r"""(?x) "(?:prepare|postinstall)" \s*:\s* "(?:[^"]*[ &|;])?
    husky (?:[ ]install)? (?:[ ]([.\w][\w./-]*))?
"""


def owns(hook: str) -> bool:
    """Each of its hooks lies in `_`, and only loads the script `h` beside it."""
    content = system.read_file(hook) or b""
    return os.path.basename(os.path.dirname(hook)) == "_" and b'/h"' in content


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
    listed = repo.ask("grep", "-zlF", "--untracked", "husky", "--", ":(glob)**/package.json") or ""
    for manifest in sorted(filter(None, listed.split("\0")), key=len):
        if folder := _folder_set_up_by(repo, manifest):
            return folder
    if os.path.isdir(f"{repo.root}/.husky"):
        return f"{repo.root}/.husky"
    return None


def _folder_set_up_by(repo: Repo, manifest: str) -> str | None:
    """husky works only from the top, so a package further down has to go there first."""
    set_up = re.search(_SET_UP, text.decode(repo.read(manifest) or b""))
    if set_up is None or ("/" in manifest and "cd .." not in set_up[0]):
        return None
    if set_up[1] in (None, "init"):
        return f"{repo.root}/.husky"
    return os.path.normpath(f"{repo.root}/{set_up[1]}")
