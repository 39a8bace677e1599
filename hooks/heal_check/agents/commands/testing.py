"""Which commands run tests outside the gate, also through tasks and scripts."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import takewhile
from typing import NamedTuple

from heal_check import system, text
from heal_check.agents import screening
from heal_check.agents.commands import (
    indirect,
    justfiles,
    makefiles,
    mise_tasks,
    packages,
    pyproject,
    shell,
    taskfiles,
)
from heal_check.agents.commands.shell import Simple
from heal_check.agents.commands.tasks import Task
from heal_check.install.typed import exports
from heal_check.runners import RUNNERS, commands
from heal_check.runners.launchers import program_name, unwrapped

LAUNCHERS: dict[str, Callable[[Sequence[str], str], list[Task]]] = {
    **{name: partial(packages.manager, name) for name in ("npm", "pnpm", "yarn", "bun")},
    **dict.fromkeys(("npm-run-all", "run-s", "run-p"), packages.run_all),
    "concurrently": packages.concurrently,
    "turbo": packages.turbo,
    "nx": packages.nx,
    "lerna": packages.lerna,
    "make": makefiles.make,
    "gmake": makefiles.make,
    "just": justfiles.just,
    "mise": mise_tasks.mise,
    "task": taskfiles.task,
    "go-task": taskfiles.task,
    "poe": pyproject.poe,
    "poethepoet": pyproject.poe,
    "pdm": pyproject.pdm,
    "hatch": pyproject.hatch,
}

_PLAIN_WRAPPERS = ("env", "time", "nice", "nohup", "exec", "command", "stdbuf", "timeout")
_IDLE = {"-h", "--help", "--version", "-l", "--list", "-n", "--dry-run"}
_ALWAYS_IDLE = {"--help", "--version", "--watch"}
_TEST_TASK = r"tests?(?:[:_-](?:unit|e2e|integration|ci|all))?"
_MAX_SCRIPT = 100_000


class Run(NamedTuple):
    """One place at which a command starts tests."""

    hands_over: bool
    """Under the exports of `heal env`, the runner would reach the gate by itself."""
    words: Sequence[str] = ()
    """The runner's command, if it is known."""


def heal_action(simple: Simple) -> str | None:
    """The subcommand, if this is a call of heal."""
    if simple.program not in ("heal", "heal_check"):
        return None
    return "".join(simple.arguments[:1])


def test_runs(simple: Simple, configured: Sequence[str] = (), depth: int = 0) -> Iterator[Run]:
    """`configured` has the further commands that the config says run tests."""
    if not simple.words or heal_action(simple) is not None or depth > shell.MAX_DEPTH:
        return
    if contained := indirect.in_a_container(simple.program, simple.arguments):
        for inner in shell.commands(shlex.join(contained), simple.cwd):
            for _ in test_runs(inner, configured, depth + 1):
                yield Run(hands_over=False)
        return
    tasks = _tasks(simple)
    runs = [run for task in tasks for run in _task_runs(task, simple, configured, depth)]
    if not tasks and commands.runs_tests(simple.words):
        runs.append(Run(_hands_over(simple), simple.words))
    if not runs and _is_named(simple, configured) and not _is_understood(simple):
        runs.append(Run(hands_over=False))
    if not tasks:
        yield from runs
    elif not _is_idle(simple):
        yield from (run for run in runs if not _is_made_idle(run, simple))


def gate_offset(simple: Simple) -> int:
    """Where `heal run --` goes: after wrappers such as `timeout`, and before such as `uv run`."""
    if not simple.words:
        return shell.NOWHERE
    return simple.offsets[_first_launcher(simple)]


def _first_launcher(simple: Simple) -> int:
    for index in unwrapped(simple.words):
        if program_name(simple.words[index]) not in _PLAIN_WRAPPERS:
            return index
    return 0


def _is_idle(simple: Simple) -> bool:
    """Whether a launcher is asked for help, a list or a dry run. After `--`, -n may be a count."""
    own = set(takewhile(lambda word: word != "--", simple.words[_first_launcher(simple) :]))
    if simple.program == "concurrently":
        own.discard("-n")  # It names the commands.
    return not _IDLE.isdisjoint(own) or not _ALWAYS_IDLE.isdisjoint(simple.words)


def _is_made_idle(run: Run, caller: Simple) -> bool:
    """Whether a task passes on the like of `--collect-only`. A short option may be the task's."""
    passed_on = [word for word in caller.words if word.startswith("--")]
    return bool(run.words) and not commands.runs_tests([*run.words, *passed_on])


def _tasks(simple: Simple) -> list[Task]:
    for start in unwrapped(simple.words):
        program = program_name(simple.words[start])
        arguments = simple.words[start + 1 :]
        found = []
        if program == "node":
            found = packages.node(arguments, simple.cwd)
        elif program in LAUNCHERS:
            found = LAUNCHERS[program](arguments, simple.cwd)
        if found:
            return found
    return _shell_script(simple)


def _shell_script(simple: Simple) -> list[Task]:
    """A script of the project's, as a task. Its name is that of its file or its first argument."""
    words = simple.words[simple.start :]
    if simple.program in screening.SHELLS:
        options, words = indirect.leading_options(simple.arguments, lambda flag: flag == "-o")
        if "-c" in options:
            return []
    elif simple.program in ("source", ".") and "".join(words[1:2]).endswith(".sh"):
        words = words[1:]
    elif "/" not in words[0]:
        return []
    path = os.path.join(simple.cwd, *words[:1])
    is_script = simple.program in screening.SHELLS or screening.is_shell_script(path)
    if not is_script or not os.path.isfile(path) or os.path.getsize(path) > _MAX_SCRIPT:
        return []
    if commands.runs_tests(simple.words):  # Such as ./gradlew, or a package manager's stub.
        return []
    body = text.decode(system.read_file(path) or b"")
    names = [os.path.basename(path).partition(".")[0], *words[1:2]]
    is_for_tests = screening.is_test_script(path) or any(map(_is_test_name, names))
    # A script with several jobs picks one in a branch, and it is not known which.
    return [Task("", body, simple.cwd, in_branches=is_for_tests)]


def _task_runs(task: Task, caller: Simple, configured: Sequence[str], depth: int) -> list[Run]:
    variables = caller.variables | dict.fromkeys(task.sets, "")
    if caller.clears_environment:
        variables[exports.SWITCH] = ""
    inner = shell.commands(task.body, task.folder, variables, branches=task.in_branches)
    runs = [run for simple in inner for run in test_runs(simple, configured, depth + 1)]
    if runs or not _is_test_name(task.name):
        return runs
    # Its name says that it runs tests, unless its body shows them to be gated or idle.
    if any(_is_understood(simple) for simple in inner):
        return []
    return [Run(hands_over=False)]


def _is_understood(simple: Simple, depth: int = 0) -> bool:
    """Whether it comes down to a call of heal or of a known runner."""
    if heal_action(simple) is not None or commands.recognise(simple.words):
        return True
    if not simple.words or depth > shell.MAX_DEPTH:
        return False
    bodies = (shell.commands(task.body, task.folder) for task in _tasks(simple))
    return any(_is_understood(inner, depth + 1) for body in bodies for inner in body)


def _is_test_name(name: str) -> bool:
    return re.fullmatch(_TEST_TASK, name) is not None


def _is_named(simple: Simple, configured: Sequence[str]) -> bool:
    """Whether the config names the command, or its program is called the like of `runtests.py`."""
    if {"-h", "--help", "--version"} & {*simple.words}:
        return False
    for start in unwrapped(simple.words):
        words = [os.path.normpath(word) for word in simple.words[start:]]
        after_shell = words[1:] if simple.program in screening.SHELLS else words
        for command in configured:
            wanted = [os.path.normpath(word) for word in shlex.split(command)]
            if wanted in (words[: len(wanted)], after_shell[: len(wanted)]):
                return True
    return screening.is_test_script(simple.words[simple.start])


def _hands_over(simple: Simple) -> bool:
    known = commands.recognise(simple.words)
    if known is None or simple.clears_environment:
        return False
    host = RUNNERS[known.runner].host
    for name in (exports.SWITCH, exports.VARIABLES[host]):
        # `PYTHONPATH=src:$PYTHONPATH` keeps the exports, and `PYTHONPATH=src` does not.
        is_unset = name in simple.words[: simple.start]
        if is_unset or name not in simple.variables.get(name, name):
            return False
    if host == "native":  # Its stub is found on PATH, which a launcher may put in another order.
        return simple.start == _first_launcher(simple) and "/" not in simple.words[simple.start]
    return host != "python" or not _ignores_variables(simple, known.launcher)


def _ignores_variables(simple: Simple, launcher: Sequence[str]) -> bool:
    """Whether Python is told to, on the command line or, as pipx does it, in the script."""
    word = simple.words[simple.start]
    if "/" in word:
        word = os.path.join(simple.cwd, word)
    program = system.find_program(word, os.environ)
    flags = list(launcher)
    if program and "-m" not in launcher:
        with open(program, "rb") as file:
            flags += file.readline(500).decode(errors="replace").split()
    return any(re.fullmatch(r"-[A-Za-z]*[EIS][A-Za-z]*", flag) for flag in flags)
