"""The tasks that poe, PDM and Hatch run from `pyproject.toml`."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Sequence
from typing import Any

from heal_check.agents.commands.tasks import (
    Task,
    exported,
    listed,
    nearest,
    read_call,
    read_toml,
    table,
)


def poe(arguments: Sequence[str], cwd: str) -> list[Task]:
    call = read_call(arguments, "-C --directory --root -e --executor")
    if call.values("-d"):
        return []
    start = call.folder(cwd, "-C", "--directory", "--root")
    folder, content = nearest(start, ["pyproject.toml"])
    defined = table(read_toml(content), "tool", "poe", "tasks")
    return [
        Task(name, "\n".join(_poe_lines(defined.get(name))), folder, exported(content))
        for name in call.operands[:1]
    ]


def pdm(arguments: Sequence[str], cwd: str) -> list[Task]:
    """A script's name may also follow `pdm` directly, unless it is one of PDM's own commands."""
    call = read_call(arguments, "-p --project --venv")
    words = call.operands
    if words[:1] == ["run"]:
        words = words[1:]
    folder, content = nearest(call.folder(cwd, "-p", "--project"), ["pyproject.toml"])
    scripts = table(read_toml(content), "tool", "pdm", "scripts")
    return [
        Task(name, "\n".join(_pdm_lines(scripts[name])), folder, exported(content))
        for name in words[:1]
        if name in scripts
    ]


def hatch(arguments: Sequence[str], cwd: str) -> list[Task]:
    """`hatch run ENVIRONMENT:NAME` runs a script of that environment, or else a program."""
    call = read_call(arguments, "-e --env")
    words = [word for word in call.operands if not word.startswith("+")]
    if words[:1] != ["run"] or not words[1:]:
        return []
    environment, _, name = words[1].rpartition(":")
    environment = environment or "".join(call.values("-e", "--env")[-1:]) or "default"
    folder, content = nearest(cwd, ["pyproject.toml"])
    environments = table(read_toml(content), "tool", "hatch", "envs")
    inherited = table(environments, "default", "scripts")
    scripts = inherited | table(environments, environment, "scripts")
    if name in scripts:
        lines = _hatch_lines(scripts, name, environment)
        return [Task(name, "\n".join(lines), folder, exported(content))]
    if name == words[1]:
        return []  # The program stands in the command as it is.
    program = [name, *arguments[arguments.index(words[1]) + 1 :]]
    return [Task("", shlex.join(program), folder, exported(content))]


def _poe_lines(task: Any) -> Iterator[str]:
    if isinstance(task, str):
        yield task
        return
    steps = listed(task)
    if isinstance(task, dict):
        yield str(task.get("cmd") or task.get("shell") or "")
        keys = ("deps", "ref", "sequence", "parallel")
        steps = [step for key in keys for step in listed(task.get(key))]
    for step in steps:
        if isinstance(step, str):
            yield f"poe {step}"
        else:
            yield from _poe_lines(step)


def _pdm_lines(script: Any) -> Iterator[str]:
    if not isinstance(script, dict):
        yield str(script)
        return
    command = script.get("cmd") or script.get("shell") or ""
    if isinstance(command, list):
        command = shlex.join(map(str, command))
    yield str(command)
    for step in listed(script.get("composite")):
        yield f"pdm run {step}"


def _hatch_lines(scripts: dict[str, Any], name: str, environment: str) -> Iterator[str]:
    """A line may begin with another script's name, or with a dash that forgives its failure."""
    for step in listed(scripts[name]):
        line = re.sub(r"\{args(?::([^}]*))?}", r"\1", str(step)).removeprefix("- ")
        first = "".join(line.split()[:1])
        if first in scripts and first != name:
            line = f"hatch run {environment}:{line}"
        yield line
