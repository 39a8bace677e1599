"""Reads an agent's payload, and answers it. The payloads differ only in their names for the same few things."""

from __future__ import annotations

import json
import os
import re

from heal_check.agents import adapter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heal_check.agents import Json

_EVENTS = (None, "PreToolUse", "preToolUse", "BeforeTool", "beforeShellExecution")
_SHELLS = ("bash", "shell", "run_shell_command")
_EDITORS = (
    "edit",
    "write",
    "multiedit",
    "notebookedit",
    "delete",
    "create",
    "replace",
    "write_file",
    "str_replace_editor",
    "strreplace",
    "apply_patch",
)
_HARMLESS = ("grep", "rg", "cat", "ls", "head", "tail", "wc", "echo", "which", "pip", "pip3", "jq")
_CONCERNS = (
    "pytest",
    "py.test",
    "jest",
    "vitest",
    "mocha",
    "playwright",
    "heal",
    "make",
    "npm",
    "yarn",
    "bun ",
    "tox",
    "unittest",
    "gotestsum",
    "SKIP",
    "HUSKY",
)
_GIT_CONCERNS = ("commit", "push", "merge", "hooks", "HOOKS", "clean", "stash")
_MAX_COMMAND = 200_000


def respond(name: str, data: bytes) -> Json | None:
    decision, reason = None, ""
    try:
        payload = json.loads(data.decode("utf-8-sig", "replace"))
        name = "cursor" if "cursor_version" in payload else name
        decision, reason = _decide(payload, getattr(adapter(name), "GIT_HOOKS", True)) or (None, "")
    except Exception:  # A guard that breaks must not lock anyone out.
        pass
    reply: Json | None = adapter(name).reply(decision, reason)
    return reply


def _decide(payload: Json, git_hooks: bool) -> tuple[str, str] | None:
    event, tool = (
        payload.get("hook_event_name"),
        str(payload.get("tool_name") or payload.get("toolName")).lower(),
    )
    given = (
        payload
        if event == "beforeShellExecution"
        else payload.get("tool_input") or payload.get("toolArgs") or {}
    )
    if event not in _EVENTS or "toolResult" in payload:
        return None
    if isinstance(given, str):
        given = json.loads(given) if given.lstrip().startswith("{") else {"command": given}
    start = payload.get("cwd") or (payload.get("workspace_roots") or ["."])[0]
    cwd = os.path.join(start, given.get("dir_path") or given.get("working_directory") or "")
    if tool in _SHELLS or given is payload:
        if not _may_concern(given["command"]) and ".heal" not in cwd:
            return None
        from heal_check.agents import guard

        return guard.judge_command(given["command"], cwd, git_hooks)
    if tool not in _EDITORS or given.get("command") == "view":
        return None
    paths = [
        str(given[key])
        for key in ("file_path", "path", "notebook_path", "target_file")
        if key in given
    ]
    patch = "".join(str(given.get(key, "")) for key in ("command", "input", "patch"))
    paths += re.findall(r"(?m)^\*\*\* (?:\w+ File|Move to): (.+)", patch) if "*** " in patch else ()
    if not any(
        ".heal" in path or ".heal" in os.path.realpath(os.path.join(cwd, path)) for path in paths
    ):
        return None
    from heal_check.agents import guard

    return guard.judge_edit(paths, cwd)


def _may_concern(command: str) -> bool:
    """Most commands can be let through without being parsed."""
    words = command.split()
    if (
        len(command) > _MAX_COMMAND
        or not words
        or (words[0] in _HARMLESS and not any(c in command for c in ";&|>$`\n("))
    ):
        return False
    if "git" in command and any(word in command for word in _GIT_CONCERNS):
        return True
    return (
        any(word in command for word in _CONCERNS)
        or ("test" in command and any(word.strip("\"');") == "test" for word in words))
        or "--test" in words
        or "pre-commit" in words
        or "prek" in words
    )
