"""A core.hooksPath outside the repository serves others too, so heal never writes there.

The repository gets a folder of hooks of its own instead, each of which goes on to the shared one.
"""

from __future__ import annotations

import os

from heal_check import system, text
from heal_check.git.repo import Repo
from heal_check.install import git_hooks
from heal_check.install.edits import Edit

_NAME = "heal-hooks"
_EARLIER = "heal.earlierHooksPath"
"""Keeps the repository's own setting, where it had one."""
# A hook that is added to the shared folder later runs only if it has a forwarder by then.
_USUAL_HOOKS = (
    *git_hooks.STAGES,
    *("applypatch-msg", "commit-msg", "post-applypatch", "post-checkout", "post-commit"),
    *("post-merge", "post-rewrite", "pre-applypatch", "pre-auto-gc", "pre-rebase"),
)


def own_folder(repo: Repo) -> str:
    return f"{repo.common_dir}/{_NAME}"


def is_outside(repo: Repo, hooks: str) -> bool:
    places = (repo.root, repo.common_dir, os.path.dirname(repo.home.shared))
    inside = tuple(f"{place}/" for place in places)
    # A link from .git/hooks to elsewhere is the repository's own choice, as is a link into it.
    return not any(f"{path}/".startswith(inside) for path in (hooks, os.path.realpath(hooks)))


def plan(repo: Repo, shared: str) -> list[Edit]:
    if os.path.basename(shared) == _NAME:  # The repository has moved, and its forwarders with it.
        return []
    present = [name for name in system.list_folder(shared) if "." not in name]
    found = []
    for name in dict.fromkeys((*_USUAL_HOOKS, *present)):
        hook = text.shell([f"{shared}/{name}"])
        script = text.raw(f'#!/bin/sh\n[ ! -x {hook} ] || exec {hook} "$@"\n')
        found.append(Edit(f"{own_folder(repo)}/{name}", script, "runs the shared hook", 0o755))
    return found


def switch_on(repo: Repo) -> None:
    earlier = repo.ask("config", "--local", "core.hooksPath")
    if earlier and os.path.basename(earlier) != _NAME:
        repo.git("config", "--local", _EARLIER, earlier)
    repo.git("config", "--local", "core.hooksPath", own_folder(repo))


def is_on(repo: Repo) -> bool:
    return os.path.basename(repo.ask("config", "--local", "core.hooksPath") or "") == _NAME


def switch_off(repo: Repo) -> None:
    earlier = repo.ask("config", "--local", _EARLIER)
    if earlier:
        repo.git("config", "--local", "core.hooksPath", earlier)
        repo.git("config", "--local", "--unset", _EARLIER)
    else:
        repo.git("config", "--local", "--unset", "core.hooksPath")


def plan_removal(repo: Repo) -> list[Edit]:
    """The forwarders. One to which somebody has added a line stays."""
    paths = [f"{own_folder(repo)}/{name}" for name in system.list_folder(own_folder(repo))]
    return [
        Edit(path, None, "was heal's")
        for path in paths
        if (system.read_file(path) or b"").count(b"\n") <= 2
    ]
