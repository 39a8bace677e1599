"""The recipes that just, mise and Task run.

A recipe's prerequisites become calls of the same launcher at the start of its body.
"""

from __future__ import annotations

import fnmatch
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from typing import Any

from heal_check import system, text
from heal_check.agents.commands.tasks import (
    Task,
    exported,
    filled,
    listed,
    nearest,
    read_call,
    read_toml,
    recipe_lines,
    table,
    with_includes,
)

_JUSTFILES = ("justfile", "Justfile", ".justfile")
_JUST_IDLE = ("-s", "--show", "--summary", "--dump", "--evaluate")
_JUST_IMPORT = r"""(?m)^import\?? +["']([^"'\n]+)["'].*"""
_JUST_MODULE = r"""(?m)^mod\?? +([\w-]+)(?: +["']([^"'\n]+)["'])?"""
_JUST_RECIPE = r"""(?mx)
    ^@? (?P<name> [\w-]+) (?P<parameters> (?: [ ] (?: [^\n:"'] | "[^"\n]*" | '[^'\n]*' )* )? )
    :(?!=) (?P<needs> [^\n\#]*) .* \n
    (?P<body> (?: (?:[ \t].*)? \n )*)
"""
_MISE_FILES = ("mise.toml", ".mise.toml", ".config/mise.toml", ".config/mise/config.toml")
_MISE_FOLDERS = ("mise-tasks", ".mise-tasks", "mise/tasks", ".mise/tasks", ".config/mise/tasks")
_MISE_SEPARATOR = " ::: "
_TASKFILES = ("Taskfile.yml", "Taskfile.yaml", "taskfile.yml", "taskfile.yaml", "Taskfile.dist.yml")


def just(arguments: Sequence[str], cwd: str) -> list[Task]:
    call = read_call(arguments, "-d --working-directory -f --justfile --shell --color")
    if call.values(*_JUST_IDLE):
        return []
    files = call.values("-f", "--justfile")
    folder, content = nearest(cwd, files or _JUSTFILES)
    content = with_includes(content, _JUST_IMPORT, folder)
    if in_a_module := _just_module(call.operands, content, folder):
        return [in_a_module]
    launcher = shlex.join(["just", *(f"--justfile={file}" for file in files)])
    aliases = dict(re.findall(r"(?m)^alias\s+([\w-]+)\s*:=\s*([\w-]+)", content))
    values = dict(re.findall(r"""(?m)^(\w+)\s*:=\s*["'](.*)["']""", content))
    recipes = {recipe["name"]: recipe for recipe in re.finditer(_JUST_RECIPE, content + "\n")}
    words = call.operands
    if not arguments:  # With options alone it does one of its many other jobs.
        words = list(recipes)[:1]
    found = []
    for word in words:
        name = aliases.get(word, word)
        recipe = recipes.get(name)
        if recipe is None:
            found.append(Task(name, "", folder))
            break
        body = filled(r"\{\{\s*(\w+)\s*}}", values, "\n".join(_just_lines(recipe, launcher)))
        found.append(Task(name, body, folder, exported(content)))
        if recipe["parameters"].strip():  # The other words are its arguments, and no recipes.
            break
    return found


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
        defined = _with_aliases(defined, "alias")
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
    defined = _with_aliases(table(settings, "tasks"), "aliases")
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


def _just_module(words: Sequence[str], content: str, folder: str) -> Task | None:
    """`just api unit` and `just api::unit` call a recipe of another file, in that file's folder."""
    name, _, recipe = "".join(words[:1]).partition("::")
    modules = dict(re.findall(_JUST_MODULE, content))
    if name not in modules:
        return None
    start = modules[name] or name
    for file in (start, f"{start}.just", *(f"{start}/{end}" for end in ("mod.just", *_JUSTFILES))):
        path = os.path.join(folder, file)
        if os.path.isfile(path):
            inner, base = os.path.split(path)
            call = ["just", f"--justfile={base}", *filter(None, [recipe]), *words[1:]]
            return Task("", shlex.join(call), inner)
    return None


def _just_lines(recipe: re.Match[str], launcher: str) -> list[str]:
    needs = re.findall(r"[\w:-]+", re.sub(r"""["'].*?["']""", "", recipe["needs"]))
    lines = [f"{launcher} {need}" for need in needs]
    is_another_language = re.match(r"\s*#!(?!.*sh\b)", recipe["body"])
    if not is_another_language:
        lines += recipe_lines(recipe["body"])
    return lines


def _with_aliases(tasks: dict[str, Any], key: str) -> dict[str, Any]:
    """Each task by its name, and by the other names that it lists under a key."""
    found = {str(name): task for name, task in tasks.items()}
    for task in tasks.values():
        for alias in listed(table(task).get(key)):
            found.setdefault(str(alias), task)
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
