"""The recipes that make runs. Prerequisites become a call of make at the start of the body."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from heal_check import system, text
from heal_check.agents.commands.tasks import (
    Task,
    exported,
    filled,
    read_call,
    recipe_lines,
    with_includes,
)
from heal_check.runners.launchers import is_assignment

_FILES = ("GNUmakefile", "Makefile", "makefile")
_VALUED = "-C --directory -f --file --makefile -o --old-file -W --what-if -I --include-dir"
_IDLE = ("-n", "-q", "-t", "-v", "--just-print", "--recon", "--question", "--touch")
_INCLUDE = r"(?m)^[-s]?include[ \t]+([^\n#]+).*"
_VARIABLE = r"\$[({](\w+)[)}]"
_DEFINITION = r"(?m)^(?:export |override )?(\w+)\s*[:?]*=[ \t]*(.*)"
_RULE = r"""(?mx)
    ^(?P<targets> [^\s:=\#] [^\n:=\#]*) ::? (?![:=]) (?P<needs> [^\n\#]*) .* \n
    # A recipe goes on past empty lines, comments and conditionals.
    (?P<recipe> (?: (?: \t.* | [ ]* (?: (?:\#|ifn?def\b|ifn?eq\b|else\b|endif\b) .* )? ) \n )*)
"""


class _Makefile(NamedTuple):
    values: dict[str, str]
    rules: dict[str, list[re.Match[str]]]
    """By target, in the order of the file."""
    default: list[str]
    sets: tuple[str, ...]


def make(arguments: Sequence[str], cwd: str) -> list[Task]:
    call = read_call(_unbundled(arguments), _VALUED)
    if call.values(*_IDLE):
        return []
    folder = call.folder(cwd, "-C", "--directory")
    files = call.values("-f", "--file", "--makefile")
    makefile = _parse(_read(folder, files or _FILES))
    assignments = list(filter(is_assignment, arguments))
    values = makefile.values | {"MAKE": "make"}
    for assignment in assignments:
        name, _, value = assignment.partition("=")
        values[name] = value
    # Prerequisites are looked up in the same file, under the same variables.
    same = [*(f"--file={file}" for file in files), *assignments]
    goals = [word for word in call.operands if not word.isdigit()]  # A number is for -j.
    found = []
    for goal in goals or makefile.default:
        rules = makefile.rules.get(goal, [])
        lines = [line for rule in rules for line in _lines(rule, values, same)]
        found.append(Task(goal, "\n".join(lines), folder, makefile.sets))
    return found


@lru_cache(maxsize=8)
def _parse(content: str) -> _Makefile:
    """Each prerequisite asks again, and a generated file has thousands of lines."""
    rules: dict[str, list[re.Match[str]]] = {}
    for rule in re.finditer(_RULE, content):
        for target in rule["targets"].split():
            rules.setdefault(target, []).append(rule)
    values = dict(re.findall(_DEFINITION, content))
    return _Makefile(values, rules, _default_goal(content, rules), exported(content))


def _unbundled(arguments: Sequence[str]) -> list[str]:
    """`-nB` is `-n -B`, and `-Capi` is `-C api`."""
    words = []
    for word in arguments:
        if not re.match(r"-[A-Za-z].", word):
            words.append(word)
            continue
        for position, letter in enumerate(word[1:], 2):
            words.append(f"-{letter}")
            if f"-{letter}" in (*_VALUED.split(), "-j", "-l", "-O"):
                words += filter(None, [word[position:]])
                break
    return words


def _read(folder: str, names: Sequence[str]) -> str:
    for name in names:
        if data := system.read_file(os.path.join(folder, name)):
            content = with_includes(text.decode(data), _INCLUDE, folder)
            return content.replace("\\\n", " ") + "\n"
    return ""


def _default_goal(content: str, rules: dict[str, list[re.Match[str]]]) -> list[str]:
    if named := re.search(r"(?m)^\.DEFAULT_GOAL\s*[:?]*=\s*(\S+)", content):
        return [named[1]]
    for target, (first, *_) in rules.items():
        if re.search(_INCLUDE, content[: first.start()]):
            return []  # The first rule may be in the other file.
        if not target.startswith(".") and "%" not in target:
            return [target]
    return []


def _lines(rule: re.Match[str], values: dict[str, str], same: Sequence[str]) -> list[str]:
    needs, _, inline = rule["needs"].partition(";")
    if "=" in needs:  # It only sets a variable for the target.
        return []
    recipe = [line for line in rule["recipe"].split("\n") if line.startswith("\t")]
    lines = recipe_lines(filled(_VARIABLE, values, "\n".join([inline, *recipe])))
    if prerequisites := filled(_VARIABLE, values, needs).replace("|", " ").split():
        lines.insert(0, shlex.join(["make", *same, *prerequisites]))
    return lines
