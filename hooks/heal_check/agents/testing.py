"""Which commands run tests outside the gate, also through package scripts and make."""

from __future__ import annotations

import json
import os
import re
import shlex

from heal_check import system, text
from heal_check.agents import indirect, shell
from heal_check.agents.shell import Simple
from heal_check.runners import commands

_PLAIN_WRAPPERS = ("env", "time", "nice", "nohup", "exec", "command", "stdbuf", "timeout")
_OTHER_RUNNERS = (
    ("unittest",),
    ("tox",),
    ("manage.py", "test"),
    ("cargo", "test"),
    ("hatch", "test"),
    ("gotestsum",),
    ("bun", "test"),
    ("deno", "test"),
)
_IDLE = {"-h", "--help", "--version", "-l", "--list", "--no-run", "-n", "--dry-run"}
_FOLDER_FLAGS = ("--prefix", "-C", "--dir", "--cwd")
_MAX_DEPTH = 4


def is_gated(simple: Simple) -> bool:
    return simple.program in ("heal", "heal_check")


def runs_tests(simple: Simple, depth: int = 0) -> bool:
    if not simple.words or is_gated(simple):
        return False
    if contained := indirect.in_a_container(simple.program, simple.arguments):
        inner = shell.commands(shlex.join(contained), simple.cwd) if depth < _MAX_DEPTH else []
        return any(runs_tests(other, depth + 1) for other in inner)
    if (script := _script(simple)) is not None:
        name, body, folder = script
        inner = shell.commands(body, folder) if depth < _MAX_DEPTH else []
        by_name = name == "test" and not any(
            is_gated(other) or commands.recognise(other.words) for other in inner
        )
        return _IDLE.isdisjoint(simple.words) and (
            by_name or any(runs_tests(other, depth + 1) for other in inner)
        )
    if known := commands.recognise(simple.words):
        return not known.arguments.idle
    words = (simple.program, *simple.arguments)
    if words[:2] == ("go", "-C") and words[3:4] == ("test",):
        return True
    other = any(words[: len(runner)] == runner for runner in _OTHER_RUNNERS) or simple.words[
        :2
    ] == ["node", "--test"]
    if simple.program == "tox" and "-e" in words[:-1]:  # Its environments also build docs and lint.
        other = bool(re.search(r"py|test|^\d", words[words.index("-e") + 1]))
    return other and _IDLE.isdisjoint(words)


def gate_offset(simple: Simple) -> int:
    """Where `heal run --` goes: after wrappers such as `timeout`, and before launchers such as `uv run`."""
    starts = commands.unwrapped(simple.words)
    return simple.offsets[
        next(
            (i for i in starts if commands.program_name(simple.words[i]) not in _PLAIN_WRAPPERS), 0
        )
    ]


def _script(simple: Simple) -> tuple[str, str, str] | None:
    """The name, text and folder of the package script or make target that a command runs."""
    for start in commands.unwrapped(simple.words):
        program, folder, names = commands.program_name(simple.words[start]), simple.cwd, []
        if program not in ("npm", "pnpm", "yarn", "bun", "make"):
            continue
        rest = iter(simple.words[start + 1 :])
        for word in rest:
            if word in _FOLDER_FLAGS:
                folder = os.path.join(folder, next(rest, ""))
            elif word in ("-w", "--workspace", "--filter", "-F", "workspace") and program != "make":
                next(rest, "")
            elif not word.startswith("-") and "=" not in word:
                names.append(word)
        return (
            _make_target(names, folder)
            if program == "make"
            else _package_script(program, names, folder)
        )
    return None


def _package_script(program: str, names: list[str], folder: str) -> tuple[str, str, str] | None:
    explicit = names[:1] in (["run"], ["run-script"])
    name = next(iter(names[explicit:]), "")
    name = "test" if name in ("t", "tst") and not explicit else name
    if (program == "npm" and not explicit and name != "test") or (
        program == "bun" and not explicit
    ):
        return None
    while (
        data := system.read_file(f"{folder}/package.json")
    ) is None and folder != os.path.dirname(folder):
        folder = os.path.dirname(os.path.abspath(folder))
    try:
        body = json.loads(text.decode(data or b"{}")).get("scripts", {}).get(name)
    except (ValueError, AttributeError):
        body = None
    return (name, str(body or ""), folder) if body or name == "test" else None


def _make_target(names: list[str], folder: str) -> tuple[str, str, str] | None:
    content = text.decode(system.read_file(f"{folder}/Makefile") or b"").replace("\\\n", " ")
    values = dict(re.findall(r"(?m)^(\w+)\s*[:?]?=\s*(.*)", content)) | {"MAKE": "make"}
    recipes = []
    for name in names:
        if rule := re.search(
            rf"(?m)^(?:[^\t\n:#]* )?{re.escape(name)}(?: [^\n:]*)?:(?!=)([^\n#]*).*\n((?:\t.*\n?)*)",
            content,
        ):
            recipes += [f"make {rule[1]}"] * bool(rule[1].strip()) + [
                line.lstrip("\t@-+") for line in rule[2].split("\n")
            ]
    body = re.sub(
        r"\$[({](\w+)[)}]", lambda match: values.get(match[1], match[1].lower()), "\n".join(recipes)
    )
    return ("test" if "test" in names else "", body, folder) if names else None
