"""What the readers of package scripts and task files share."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from heal_check import system, text
from heal_check.agents.protocol import setting
from heal_check.install.typed import exports

_MAX_NESTING = 4
_MAX_INCLUDES = 2
"""How deep included files are followed."""


class Task(NamedTuple):
    """Something that a launcher runs, by name, from the project's files."""

    name: str
    body: str
    """Its shell commands. Empty if they could not be found."""
    folder: str
    sets: tuple[str, ...] = ()
    """The variables that the launcher overwrites or drops on the way."""
    in_branches: bool = True
    """Whether the commands inside an `if` or a `case` count."""


class Call(NamedTuple):
    """A launcher's arguments, sorted."""

    options: list[tuple[str, str]]
    operands: list[str]

    def values(self, *flags: str) -> list[str]:
        return [value for flag, value in self.options if flag in flags]

    def folder(self, cwd: str, *flags: str) -> str:
        """Where it works, if these are the options that name a folder."""
        return os.path.join(cwd, *self.values(*flags))


def read_call(arguments: Sequence[str], valued: str) -> Call:
    """`valued` lists the options that take a value. What follows `--` is the task's own."""
    call = Call([], [])
    words = iter(arguments)
    for word in words:
        if word == "--":
            break
        flag, joined, value = word.partition("=")
        if not word.startswith("-"):
            if not joined:  # An assignment sets a variable of the task.
                call.operands.append(word)
        elif flag in valued.split() and not joined:
            call.options.append((flag, next(words, "")))
        else:
            call.options.append((flag, value))
    return call


def nearest(folder: str, names: Iterable[str]) -> tuple[str, str]:
    """The folder and text of the first such file, from a folder up to its repository's top."""
    current = os.path.abspath(folder)
    while True:
        for name in names:
            data = system.read_file(f"{current}/{name}")
            if data is not None:
                return current, text.decode(data)
        if current == "/" or os.path.exists(f"{current}/.git"):
            return folder, ""
        current = os.path.dirname(current)


def with_includes(content: str, pattern: str, folder: str, depth: int = 0) -> str:
    """Put files in the place of the lines that include them. The pattern's group has the names.

    A line stays if it names no file that exists, as where a variable stands for the name.
    """

    def included(line: re.Match[str]) -> str:
        parts = []
        for name in line[1].split():
            for path in sorted(glob.glob(name, root_dir=folder)):
                data = system.read_file(os.path.join(folder, path)) or b""
                parts.append(with_includes(text.decode(data), pattern, folder, depth + 1))
        return "\n".join(parts) or line[0]

    if depth >= _MAX_INCLUDES:
        return content
    return re.sub(pattern, included, content)


def table(settings: object, *keys: str) -> dict[str, Any]:
    """The table under these keys, which is empty where a file has another shape."""
    found = setting(settings, *keys)
    return found if isinstance(found, dict) else {}


def recipe_lines(recipe: str) -> list[str]:
    """Without the signs that tell make or just how to run each line."""
    return [line.lstrip(" \t@-+") for line in recipe.split("\n")]


def filled(pattern: str, values: dict[str, str], body: str) -> str:
    """A variable with no value here is taken for the program of its name, as with $(PYTHON)."""
    for _ in range(_MAX_NESTING):  # A value may use other variables.
        body = re.sub(pattern, lambda use: values.get(use[1], use[1].lower()), body)
    return body


def exported(content: str) -> tuple[str, ...]:
    """The variables of `heal env` that a file gives a value of its own."""
    return tuple(
        name
        for name in exports.VARIABLES.values()
        if re.search(rf"(?m)(?:^\s*|^export |[{{,.]\s*){name}\s*(?:[:?]?=|:)(?!.*{name})", content)
    )


def listed(value: Any) -> list[Any]:
    """Task files allow one item in place of a list."""
    if value is None:
        return []
    if isinstance(value, list):
        return value
    return [value]


def with_aliases(tasks: dict[str, Any], key: str) -> dict[str, Any]:
    """Each task by its name, and by the other names that it lists under a key."""
    found = {str(name): task for name, task in tasks.items()}
    for task in tasks.values():
        for alias in listed(table(task).get(key)):
            found.setdefault(str(alias), task)
    return found


def read_toml(content: str) -> dict[str, Any]:
    import tomli

    try:
        return tomli.loads(content)
    except ValueError:
        return {}
