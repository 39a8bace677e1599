"""The recipes that make, just, mise, Task and poe run.

A recipe's prerequisites become calls of the same launcher at the start of its body.
"""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from typing import Any

from heal_check import system, text
from heal_check.agents.commands.tasks import Task, nearest, read_call, table
from heal_check.install.typed import exports

_JUSTFILES = ("justfile", "Justfile", ".justfile")
_MISE_FILES = ("mise.toml", ".mise.toml", ".config/mise.toml", ".config/mise/config.toml")
_MISE_FOLDERS = ("mise-tasks", ".mise-tasks", "mise/tasks", ".mise/tasks", ".config/mise/tasks")
_MISE_SEPARATOR = " ::: "
_TASKFILES = ("Taskfile.yml", "Taskfile.yaml", "taskfile.yml", "taskfile.yaml", "Taskfile.dist.yml")


def make(arguments: Sequence[str], cwd: str) -> list[Task]:
    call = read_call(arguments, "-C --directory -f --file")
    if call.values("-q", "--question", "-t", "--touch"):
        return []
    folder = call.folder(cwd, "-C", "--directory")
    names = call.values("-f", "--file") or ["GNUmakefile", "Makefile", "makefile"]
    data = next(filter(None, (system.read_file(os.path.join(folder, n)) for n in names)), b"")
    content = text.decode(data).replace("\\\n", " ")
    values = dict(re.findall(r"(?m)^(\w+)\s*[:?]?=\s*(.*)", content)) | {"MAKE": "make"}
    found = []
    for name in call.operands:
        head = rf"^(?:[^\t\n:#]* )?{re.escape(name)}(?: [^\n:]*)?:(?!=)([^\n#]*).*\n"
        rule = re.search(head + r"((?:\t.*\n?)*)", content, re.MULTILINE)
        lines = []
        if rule:
            lines = [f"make {rule[1]}", *_recipe_lines(rule[2])]
        body = _filled(r"\$[({](\w+)[)}]", values, "\n".join(lines))
        found.append(Task(name, body, folder, _exported(content)))
    return found


def just(arguments: Sequence[str], cwd: str) -> list[Task]:
    call = read_call(arguments, "-d --working-directory -f --justfile --shell")
    if call.values("-s", "--show", "--summary", "--dump", "--evaluate"):
        return []
    folder, content = nearest(cwd, call.values("-f", "--justfile") or _JUSTFILES)
    aliases = dict(re.findall(r"(?m)^alias\s+([\w-]+)\s*:=\s*([\w-]+)", content))
    values = dict(re.findall(r"""(?m)^(\w+)\s*:=\s*["'](.*)["']""", content))
    found = []
    for word in call.operands:
        name = aliases.get(word, word)
        head = rf"^@?{re.escape(name)}((?: [^\n:]*)?):(?!=)([^\n#]*).*\n"
        recipe = re.search(head + r"((?:[ \t].*\n?|\n)*)", content, re.MULTILINE)
        if recipe is None:
            found.append(Task(name, "", folder))
            break
        needs = re.findall(r"[\w-]+", re.sub(r"""["'].*?["']""", "", recipe[2]))
        lines = [*(f"just {need}" for need in needs), *_recipe_lines(recipe[3])]
        body = _filled(r"\{\{\s*(\w+)\s*}}", values, "\n".join(lines))
        found.append(Task(name, body, folder, _exported(content)))
        if recipe[1].strip():  # It takes arguments, so the other words name no recipes.
            break
    return found


def mise(arguments: Sequence[str], cwd: str) -> list[Task]:
    call = read_call(arguments, "-C --cd -E --env -j --jobs -o --output")
    words = call.operands
    is_explicit = words[:1] in (["run"], ["r"])
    if is_explicit:
        words = words[1:]
    folder, content = nearest(call.folder(cwd, "-C", "--cd"), _MISE_FILES)
    settings = _toml(content)
    sets = _exported(content)
    if "tools" in settings or os.path.exists(f"{folder}/.tool-versions"):
        sets += ("PATH",)  # The tools that it manages come first.
    found = []
    for group in " ".join(words).split(_MISE_SEPARATOR):
        name = "".join(group.split()[:1])
        task = table(settings, "tasks").get(name)
        body = "\n".join(_mise_lines(task)) or _mise_file(folder, name)
        if body or is_explicit or name == "test":
            found.append(Task(name, body, folder, sets))
    return found


def task(arguments: Sequence[str], cwd: str) -> list[Task]:
    import yaml

    call = read_call(arguments, "-d --dir -t --taskfile -o --output -C --concurrency")
    if call.values("--dry", "--summary", "--status", "-a", "--list-all"):
        return []
    names = call.values("-t", "--taskfile") or _TASKFILES
    folder, content = nearest(call.folder(cwd, "-d", "--dir"), names)
    try:
        defined = table(yaml.safe_load(content), "tasks")
    except yaml.YAMLError:
        defined = {}
    # Without a Taskfile this may be another program of the same name, whose words are free text.
    wanted = call.operands if content else call.operands[:1]
    return [
        Task(name, "\n".join(_task_lines(defined.get(name))), folder, _exported(content))
        for name in wanted
    ]


def poe(arguments: Sequence[str], cwd: str) -> list[Task]:
    call = read_call(arguments, "-C --directory --root -e --executor")
    if call.values("-d"):
        return []
    start = call.folder(cwd, "-C", "--directory", "--root")
    folder, content = nearest(start, ["pyproject.toml"])
    defined = table(_toml(content), "tool", "poe", "tasks")
    return [
        Task(name, "\n".join(_poe_lines(defined.get(name))), folder, _exported(content))
        for name in call.operands[:1]
    ]


def _recipe_lines(recipe: str) -> list[str]:
    return [line.lstrip(" \t@-+") for line in recipe.split("\n")]


def _filled(pattern: str, values: dict[str, str], body: str) -> str:
    """A variable with no value here is taken for the program of its name, as with $(PYTHON)."""
    return re.sub(pattern, lambda use: values.get(use[1], use[1].lower()), body)


def _exported(content: str) -> tuple[str, ...]:
    """The variables of `heal env` that a file gives a value of its own."""
    return tuple(
        name
        for name in exports.VARIABLES.values()
        if re.search(rf"(?m)(?:^\s*|^export |[{{,.]\s*){name}\s*(?:[:?]?=|:)(?!.*{name})", content)
    )


def _mise_lines(task: Any) -> Iterator[str]:
    if isinstance(task, dict):
        for need in _items(task.get("depends")):
            yield f"mise run {need}"
        if "dir" in task:
            yield f"cd {shlex.quote(str(task['dir']))}"
        task = task.get("run")
    for step in _items(task):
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


def _task_lines(task: Any) -> Iterator[str]:
    steps = _items(task)
    if isinstance(task, dict):
        needs = [
            need if isinstance(need, dict) else {"task": need} for need in _items(task.get("deps"))
        ]
        steps = [*needs, *_items(task.get("cmds")), *_items(task.get("cmd"))]
    for step in steps:
        if not isinstance(step, dict):
            yield re.sub(r"\{\{.*?}}", "", str(step))
        elif "task" in step:
            yield f"task {step['task']}"
        else:
            yield str(step.get("cmd", ""))


def _poe_lines(task: Any) -> Iterator[str]:
    if isinstance(task, str):
        yield task
        return
    steps = _items(task)
    if isinstance(task, dict):
        yield str(task.get("cmd") or task.get("shell") or "")
        steps = [step for key in ("deps", "ref", "sequence") for step in _items(task.get(key))]
    for step in steps:
        if isinstance(step, str):
            yield f"poe {step}"
        else:
            yield from _poe_lines(step)


def _items(value: Any) -> list[Any]:
    """Task files allow one item in place of a list."""
    if value is None:
        return []
    if isinstance(value, list):
        return value
    return [value]


def _toml(content: str) -> dict[str, Any]:
    import tomli

    try:
        return tomli.loads(content)
    except ValueError:
        return {}
