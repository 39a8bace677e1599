"""The tasks that Task runs. Prerequisites become calls at the start of the body."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from typing import Any

from heal_check.agents.commands.tasks import (
    Task,
    exported,
    filled,
    listed,
    nearest,
    read_call,
    table,
    with_aliases,
)

_TASKFILES = ("Taskfile.yml", "Taskfile.yaml", "taskfile.yml", "taskfile.yaml", "Taskfile.dist.yml")


def task(arguments: Sequence[str], cwd: str) -> list[Task]:
    import yaml

    call = read_call(arguments, "-d --dir -t --taskfile -o --output -C --concurrency")
    if call.values("--dry", "--summary", "--status", "-a", "--list-all", "-w"):
        return []
    files = call.values("-t", "--taskfile")
    folder, content = nearest(call.folder(cwd, "-d", "--dir"), files or _TASKFILES)
    launcher = shlex.join(["task", *(f"--taskfile={file}" for file in files)])
    try:
        settings = yaml.safe_load(content)
    except yaml.YAMLError:
        settings = {}
    defined = with_aliases(table(settings, "tasks"), "aliases")
    values = {name: str(value) for name, value in table(settings, "vars").items()}
    found = []
    for name in call.operands if arguments else ["default"]:
        if name not in defined and (included := _included_task(name, settings, folder)):
            found.append(included)
            continue
        lines = _task_lines(defined.get(name), launcher)
        body = filled(r"\{\{\s*\.(\w+)\s*}}", values, "\n".join(lines))
        found.append(Task(name, re.sub(r"\{\{.*?}}", "", body), folder, exported(content)))
        if name not in defined:
            break  # This may be another program of the same name, whose words are free text.
    return found


def _included_task(name: str, settings: Any, folder: str) -> Task | None:
    """`task api:unit` runs `unit` from the Taskfile that is included under the name `api`."""
    namespace, _, rest = name.partition(":")
    include = table(settings, "includes").get(namespace)
    if include is None:
        return None
    start = str(table(include).get("taskfile", include))
    for file in (start, *(f"{start}/{end}" for end in _TASKFILES)):
        if os.path.isfile(os.path.join(folder, file)):
            return Task("", shlex.join(["task", f"--taskfile={file}", rest or "default"]), folder)
    return None


def _task_lines(task: Any, launcher: str) -> Iterator[str]:
    steps = listed(task)
    if isinstance(task, dict):
        needs = [
            need if isinstance(need, dict) else {"task": need} for need in listed(task.get("deps"))
        ]
        steps = [*needs, *listed(task.get("cmds")), *listed(task.get("cmd"))]
    for step in steps:
        if not isinstance(step, dict):
            yield str(step)
        elif "task" in step:
            yield f"{launcher} {step['task']}"
        else:
            yield str(step.get("cmd", ""))
