"""Plain git hooks, which keep whatever hook was there."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from itertools import count

from heal_check import system, text
from heal_check.git.repo import Repo
from heal_check.install import edits, locating
from heal_check.install.edits import Edit

STAGES = ("pre-commit", "pre-merge-commit", "prepare-commit-msg", "pre-push")
WHY = "runs the commit gate"
WHY_NOT = "no longer runs the commit gate"

_SHEBANG = b"#!/bin/sh\n"
_KEPT = ".before-heal"
_SHELL_SCRIPT = rb"#![^\n]*\b(?:ba|da|z)?sh\b[^\n]*\n|(?!#!)[^\0]*\Z"
# Managers move a hook that they find aside, under these endings.
_ENDINGS = ("", ".legacy", ".old")


def environment(repo: Repo) -> dict[str, str]:
    """Some agents switch hooks off through variables, so those are left out of every question."""
    switches = ("GIT_CONFIG_COUNT", "GIT_CONFIG_PARAMETERS")
    return {name: value for name, value in repo.env.items() if name not in switches}


def default_folder(repo: Repo) -> str:
    return f"{repo.common_dir}/hooks"


def folder(repo: Repo) -> str:
    """Where git looks for this repository's hooks."""
    configured = repo.ask("config", "--type=path", "core.hooksPath", env=environment(repo))
    if not configured:
        return default_folder(repo)
    return os.path.normpath(os.path.join(repo.root, configured))


def calls_heal(content: bytes | None, stage: str) -> bool:
    return f'"$h" hook {stage}'.encode() in (content or b"")


def plan(repo: Repo, path: str, stage: str, *, is_run_by_sh: bool = False) -> Iterator[Edit]:
    """With `is_run_by_sh`, the file is a shell script whatever its mode and its first line."""
    content = system.read_file(path)
    block = _block(repo, stage, path)
    if content is None:
        yield Edit(path, _SHEBANG + block, WHY, 0o755)
    elif edits.has_block(content):
        mode = None if is_run_by_sh else 0o755
        yield Edit(path, edits.replace_blocks(content, block), WHY, mode)
    elif not os.path.islink(path) and (is_run_by_sh or _is_live_script(path, content)):
        start = 0
        if content.startswith(b"#!"):
            start = content.find(b"\n") + 1
        yield Edit(path, content[:start] + block + content[start:], WHY)
    else:
        spares = (f"{path}{_KEPT}{number or ''}" for number in count())
        spare = next(name for name in spares if not os.path.lexists(name))
        yield Edit(spare, content, "your hook, which still runs", source=path)
        yield Edit(path, _SHEBANG + block + _forwarding(os.path.basename(spare)), WHY, 0o755)


def plan_removal(hooks: str) -> Iterator[Edit]:
    """Takes heal's lines out of the hooks in a folder. Every other line stays."""
    for path in (f"{hooks}/{stage}{ending}" for stage in STAGES for ending in _ENDINGS):
        content = system.read_file(path) or b""
        if not edits.has_block(content):
            continue
        rest = edits.replace_blocks(content)
        kept = re.search(rf'/([\w.-]+{_KEPT}\d*)"', os.fsdecode(rest))
        only_forwards = kept is not None and rest == _SHEBANG + _forwarding(kept[1])
        if kept and only_forwards and os.path.lexists(f"{hooks}/{kept[1]}"):
            yield Edit(path, b"", "your hook, as it was", source=f"{hooks}/{kept[1]}")
        elif rest == _SHEBANG:
            yield Edit(path, None, WHY_NOT)
        else:
            yield Edit(path, rest, WHY_NOT)


def gate_lines(find: str, stage: str) -> str:
    """`find` is shell that sets $h to heal."""
    call = f'"$h" hook {stage} "$@" || exit $?'
    if stage == "pre-push":  # The rest of the hook needs the list of refs too.
        call = (
            "refs=$(cat)\n"
            f"  printf '%s\\n' \"$refs\" | {call}\n"
            '  [ -z "$refs" ] || exec <<HEAL\n$refs\nHEAL'
        )
    return (
        f"{edits.BEGIN}\nif {find}; then\n  {call}\nelse\n  {locating.MISSING}\nfi\n{edits.END}\n"
    )


def _block(repo: Repo, stage: str, path: str) -> bytes:
    find = locating.FIND
    heal = locating.this_heal()
    if path.startswith(f"{repo.common_dir}/") and len(heal) == 1:
        # This file is never committed, and with heal's own path it outlives `git clean`.
        find = f"h={text.shell(heal)}; {locating.can_start()} || h=$(command -v heal)"
    return text.raw(gate_lines(find, stage))


def _is_live_script(path: str, content: bytes) -> bool:
    return os.access(path, os.X_OK) and re.match(_SHELL_SCRIPT, content) is not None


def _forwarding(name: str) -> bytes:
    kept = f'"$(dirname "$0")/{name}"'
    return f'[ ! -x {kept} ] || exec {kept} "$@"\n'.encode()
