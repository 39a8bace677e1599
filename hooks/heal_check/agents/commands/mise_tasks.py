"""The tasks that mise runs. Prerequisites become calls at the start of the body."""

from __future__ import annotations

import fnmatch
import os
import shlex
from collections.abc import Iterator, Sequence
from typing import Any

from heal_check import system, text
from heal_check.agents.commands.tasks import (
    Task,
    exported,
    listed,
    nearest,
    read_call,
    read_toml,
    table,
    with_aliases,
)

_MISE_FILES = ("mise.toml", ".mise.toml", ".config/mise.toml", ".config/mise/config.toml")
_MISE_FOLDERS = ("mise-tasks", ".mise-tasks", "mise/tasks", ".mise/tasks", ".config/mise/tasks")
_MISE_SEPARATOR = " ::: "


def mise(arguments: Sequence[str], cwd: str) -> list[Task]:
    call = read_call(arguments, "-C --cd -E --env -j --jobs -o --output")
    words = call.operands
    if words[:2] == ["tasks", "run"]:
        words = words[1:]
    is_explicit = words[:1] in (["run"], ["r"])
    if is_explicit:
        words = words[1:] or ["default"]
    folder, content = nearest(call.folder(cwd, "-C", "--cd"), _MISE_FILES)
    settings = read_toml(content)
    defined = table(settings, "tasks")
    if is_explicit:  # Without `run`, a short word such as `u` is one of mise's own commands.
        defined = with_aliases(defined, "alias")
    sets = exported(content)
    if "tools" in settings or os.path.exists(f"{folder}/.tool-versions"):
        sets += ("PATH",)  # The tools that it manages come first.
    found = []
    for group in " ".join(words).split(_MISE_SEPARATOR):
        pattern = "".join(group.split()[:1])
        for name in fnmatch.filter(defined, pattern) or [pattern]:
            body = "\n".join(_mise_lines(defined.get(name))) or _mise_file(folder, name)
            if body or is_explicit or name == "test":
                found.append(Task(name, body, folder, sets))
    return found


def _mise_lines(task: Any) -> Iterator[str]:
    if isinstance(task, dict):
        for need in listed(task.get("depends")):
            yield f"mise run {need}"
        if "dir" in task:
            yield f"cd {shlex.quote(str(task['dir']))}"
        if "file" in task:
            yield shlex.quote(os.path.join(".", str(task["file"])))
        task = task.get("run")
    for step in listed(task):
        if isinstance(step, dict):
            yield f"mise run {step.get('task')}"
        else:
            yield str(step)


def _mise_file(folder: str, name: str) -> str:
    """A task may also be a script, whose folders make the parts of its name."""
    for tasks in _MISE_FOLDERS:
        path = f"{folder}/{tasks}/{name.replace(':', '/')}"
        for file in (path, f"{path}.sh", f"{path}/_default"):
            if data := system.read_file(file):
                return text.decode(data)
    return ""
