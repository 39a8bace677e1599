"""simple-git-hooks. Each install copies its commands into git's hooks, and deletes the rest."""

from __future__ import annotations

import json
import os
import re

from heal_check import system, text
from heal_check.errors import UsageError
from heal_check.git.repo import Repo
from heal_check.install import edits, git_hooks, locating
from heal_check.install.edits import Edit

_KEY = "simple-git-hooks"
_FILES = [f"{dot}{_KEY}.{ending}" for ending in ("cjs", "js", "mjs", "json") for dot in (".", "")]
_OWN = "const ownHooks ="
"""Stands for `export default` in a config that is an ES module."""
_SCRIPT_BLOCK = rb"(?s)// >>> heal-check\r?\n.*?// <<< heal-check\r?\n"
_END_OF_PREAMBLE = b'"$SIMPLE_GIT_HOOKS_RC"\nfi'


def owns(hook: str) -> bool:
    """Its hooks hold their commands, and do not read the config again."""
    return False


def reaches_heal(repo: Repo, hook: str) -> bool:
    return git_hooks.calls_heal(system.read_file(hook), os.path.basename(hook))


def plan(repo: Repo) -> list[Edit]:
    name = _file(repo)
    if name is None:
        return []
    data = repo.read(name) or b""
    if name.endswith(".json"):
        data = _edit_json(name, data, add=True)
    elif not re.search(_SCRIPT_BLOCK, data):
        data = edits.like(data, _with_gates(name, text.decode(data)))
    return [Edit(f"{repo.root}/{name}", data, git_hooks.WHY)]


def plan_removal(repo: Repo) -> list[Edit]:
    name = _file(repo)
    if name is None:
        return []
    data = repo.read(name) or b""
    if b"heal-check" not in data:
        return []
    if name.endswith(".json"):
        rest = _edit_json(name, data, add=False)
    else:
        rest = re.sub(_SCRIPT_BLOCK, b"", data).replace(_OWN.encode(), b"export default")
    found = [edits.restored(repo, f"{repo.root}/{name}", rest, git_hooks.WHY_NOT)]
    for stage in git_hooks.STAGES:
        hook = f"{git_hooks.folder(repo)}/{stage}"
        content = system.read_file(hook) or b""
        left = _without_gate(os.fsdecode(content), stage).encode(errors="surrogateescape")
        if left != content:
            is_empty = left.rstrip().endswith((_END_OF_PREAMBLE, b"#!/bin/sh"))
            found.append(Edit(hook, None if is_empty else left, git_hooks.WHY_NOT))
    return found


def _file(repo: Repo) -> str | None:
    for name in _FILES:
        if os.path.isfile(f"{repo.root}/{name}"):
            return name
    manifest = repo.read("package.json") or b""
    if _KEY.encode() not in manifest:
        return None
    from heal_check.install import json_text

    setting = json_text.load("package.json", manifest).get(_KEY)
    if isinstance(setting, dict):
        return "package.json"
    if isinstance(setting, str) and os.path.isfile(f"{repo.root}/{setting}"):
        return os.path.normpath(setting)
    return None


def _gate(stage: str) -> str:
    """What comes before the project's own command."""
    if stage == "pre-push":  # Both need the list of refs, which takes several lines.
        return git_hooks.gate_lines(locating.FIND, stage)
    return f"{locating.call(stage)}; "


def _without_gate(command: str, stage: str) -> str:
    return command.replace(_gate(stage), "").replace(locating.call(stage), "")


def _edit_json(name: str, data: bytes, *, add: bool) -> bytes:
    from heal_check.install import json_text

    commands = json_text.load(name, data)
    place = []
    if name == "package.json":
        commands = commands.get(_KEY, {})
        place = [_KEY]
    document = json_text.Document(data)
    for stage in git_hooks.STAGES:
        wanted = _without_gate(str(commands.get(stage) or ""), stage)
        if add and wanted:
            wanted = _gate(stage) + wanted
        elif add:
            wanted = locating.call(stage)
        if wanted and wanted != commands.get(stage):
            document.set([*place, stage], wanted)
        elif not wanted and stage in commands:
            document.remove([*place, stage])
    return document.data()


def _with_gates(name: str, content: str) -> str:
    content, is_module = re.subn(r"(?m)(^\s*|;\s*)export default", rf"\1{_OWN}", content, count=1)
    if is_module:
        own = "ownHooks"
        opening = "export default {"
    elif "module.exports" in content:
        own = "module.exports"
        opening = "module.exports = {"
    else:
        raise UsageError(f"{name} exports no hooks that heal could add to. Fix it, then try again.")
    lines = ["// >>> heal-check", opening, f"  ...{own},"]
    for stage in git_hooks.STAGES:
        gate = json.dumps(_gate(stage))
        lines.append(f'  "{stage}": {gate} + ({own}["{stage}"] ?? ""),')
    return "\n".join([content.rstrip("\n"), *lines, "};", "// <<< heal-check", ""])
