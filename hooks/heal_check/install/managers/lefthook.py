"""lefthook, whose config may be YAML, TOML or JSON."""

from __future__ import annotations

import json
import os
from typing import Any

from heal_check import system, text
from heal_check.errors import UsageError
from heal_check.git.repo import Repo
from heal_check.install import edits, git_hooks, locating
from heal_check.install.edits import Edit
from heal_check.install.managers import yaml_text

JOB = "heal-check"
ONLY_HEAL = [("--force", "--no-auto-install", flag, JOB) for flag in ("--command", "--commands")]
"""The options under which its hook runs heal's job and no other, in version 2 and in version 1."""

_FILES = [
    f"{stem}.{ending}"
    for ending in ("yml", "yaml", "json", "jsonc", "toml")
    for stem in ("lefthook", ".lefthook", ".config/lefthook")
]


def owns(hook: str) -> bool:
    return b"call_lefthook" in (system.read_file(hook) or b"")


def reaches_heal(repo: Repo, hook: str) -> bool:
    name = _file(repo)
    call = f" hook {os.path.basename(hook)} ".encode()
    return name is not None and call in (repo.read(name) or b"")


def plan(repo: Repo) -> list[Edit]:
    name = _file(repo)
    if name is None:
        return []
    data = repo.read(name) or b""
    for stage in git_hooks.STAGES:
        before = _load(name, data)
        if JOB in _commands(before, stage):
            continue
        data = _with_job(name, data, stage)
        if not _only_adds(name, before, data, stage):
            raise UsageError(
                f"{name} is laid out in a way that heal cannot safely add to. Write its {stage} "
                "hook as a block, with no braces and no alias for the whole of it, then try again."
            )
    return [Edit(f"{repo.root}/{name}", data, git_hooks.WHY)]


def plan_removal(repo: Repo) -> list[Edit]:
    name = _file(repo)
    if name is None:
        return []
    data = repo.read(name) or b""
    if JOB.encode() not in data:
        return []
    rest = edits.replace_blocks(data)
    if ".json" in name:
        rest = _without_json_jobs(name, data)
    found = [edits.restored(repo, f"{repo.root}/{name}", rest, git_hooks.WHY_NOT)]
    settings = _load(name, rest)
    for stage in git_hooks.STAGES:
        hook = f"{git_hooks.folder(repo)}/{stage}"
        if stage not in settings and owns(hook):
            found.append(Edit(hook, None, "was installed for heal"))
    return found


def _file(repo: Repo) -> str | None:
    return next((name for name in _FILES if os.path.isfile(f"{repo.root}/{name}")), None)


def _job(stage: str) -> dict[str, Any]:
    if stage == "pre-push":
        return {"run": locating.call(stage, '"{1}"'), "use_stdin": True}
    return {"run": locating.call(stage, "")}


def _load(name: str, data: bytes) -> dict[str, Any]:
    if ".json" in name:
        from heal_check.install import json_text

        return json_text.load(name, data)
    if name.endswith(".toml"):
        import tomli

        try:
            return tomli.loads(text.decode(data))
        except ValueError as error:
            raise UsageError(f"{name} is not valid TOML: {error}. Fix that line.") from None
    settings = yaml_text.load(name, text.decode(data)) or {}
    if not isinstance(settings, dict):
        raise UsageError(f"{name} must map hooks to their commands. Fix it, then try again.")
    return settings


def _commands(settings: dict[str, Any], stage: str) -> dict[str, Any]:
    hook = settings.get(stage)
    commands = hook.get("commands") if isinstance(hook, dict) else None
    if isinstance(commands, dict):
        return commands
    return {}


def _only_adds(name: str, before: dict[str, Any], data: bytes, stage: str) -> bool:
    """Whether an edited config is the one from before, with heal's job at this stage."""
    hook = before.get(stage) or {}
    if not isinstance(hook, dict):
        return False
    commands = {JOB: _job(stage)} | _commands(before, stage)
    try:
        return _load(name, data) == before | {stage: hook | {"commands": commands}}
    except UsageError:
        return False


def _with_job(name: str, data: bytes, stage: str) -> bytes:
    if ".json" in name:
        return _with_json_job(name, data, stage)
    content = text.decode(data)
    if content and not content.endswith("\n"):
        content += "\n"
    if name.endswith(".toml"):
        settings = [f"{key} = {json.dumps(value)}" for key, value in _job(stage).items()]
        lines = [edits.BEGIN, f"[{stage}.commands.{JOB}]", *settings, edits.END, ""]
        return edits.like(data, content + "\n".join(lines))
    return edits.like(data, _with_yaml_job(content, stage))


def _with_yaml_job(content: str, stage: str) -> str:
    lines = [f"{JOB}:", "  run: >-", f"    {_job(stage)['run']}"]
    if _job(stage).get("use_stdin"):
        lines.append("  use_stdin: true")
    # Go down to the stage's commands as far as the file has them. The rest is written.
    missing = [stage, "commands"]
    node = yaml_text.compose(content)
    after = content.count("\n") - 1
    column = 0
    while missing and missing[0] in yaml_text.members(node):
        key, node = yaml_text.members(node)[missing.pop(0)]
        after = key.start_mark.line
        inner = [each.start_mark.column for each, _ in yaml_text.members(node).values()]
        column = inner[0] if inner else key.start_mark.column + 2
    for name in reversed(missing):
        lines = [f"{name}:", *(f"  {line}" for line in lines)]
    return yaml_text.with_block(content, after, column, lines)


def _with_json_job(name: str, data: bytes, stage: str) -> bytes:
    from heal_check.install.json_text import Document

    settings = _load(name, data)
    document = Document(data)
    if _commands(settings, stage):
        document.set([stage, "commands", JOB], _job(stage))
    elif isinstance(settings.get(stage), dict):
        document.set([stage, "commands"], {JOB: _job(stage)})
    else:
        document.set([stage], {"commands": {JOB: _job(stage)}})
    return document.data()


def _without_json_jobs(name: str, data: bytes) -> bytes:
    from heal_check.install.json_text import Document

    settings = _load(name, data)
    document = Document(data)
    for stage in git_hooks.STAGES:
        commands = _commands(settings, stage)
        if JOB not in commands:
            continue
        if len(commands) > 1:
            document.remove([stage, "commands", JOB])
        elif len(settings[stage]) > 1:
            document.remove([stage, "commands"])
        else:
            document.remove([stage])
    return document.data()
