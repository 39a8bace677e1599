"""The shell scripts inside Makefiles, package scripts, CI jobs and task files."""

import json
import re
from collections.abc import Iterator
from typing import Any

from heal_check.green.evidence.shell import Script
from heal_check.languages.files import name_of

_SCRIPT_KEYS = ("run", "script", "command", "commands", "cmd", "cmds")
_MAY_FAIL = ("continue-on-error", "allow_failure", "ignore_error", "continueOnError", "soft_fail")
_PROGRAMS = (
    r"(?i)python3?|pytest|coverage|[nt]ox|uv|poetry|pdm|hatch|pipenv|go|gotestsum|cargo|docker"
    r"|node|np[mx]|pnpm|yarn|bun|jest|vitest|mocha"
)
"""The variables of make that are taken to name a program, where another file sets them."""
_MAX_DEPTH = 30


def scripts_in(path: str, content: str) -> list[Script]:
    """A file that does not parse has none."""
    name = name_of(path)
    if name.endswith((".mk", "akefile", "ustfile")):
        return list(_of_recipes(content))
    if name.endswith((".yml", ".yaml")):
        return _of_yaml(content)
    if name == "package.json":
        return _of_package(content)
    if name in ("tox.ini", "setup.cfg"):
        return list(_of_tox(content))
    if name.endswith(".toml"):
        return list(_of_tasks(content))
    is_shell = name.endswith((".sh", ".bash")) or re.match(r"#!.*sh\b", content)
    if not is_shell:
        return []
    return [Script(content)]


def _line_of(content: str, script: str) -> int:
    first = script.strip().partition("\n")[0]
    return content[: max(content.find(first), 0)].count("\n") + 1


def _of_recipes(content: str) -> Iterator[Script]:
    """make and just give each line of a recipe to a shell of its own."""
    values = dict(re.findall(r"(?m)^(\w+)\s*[:?+]?=[ \t]*(.*)", content)) | {"MAKE": "make"}
    ignores_all = re.search(r"(?m)^\.IGNORE:|^MAKEFLAGS.*(?: -i\b|--ignore-errors)", content)
    options = " ".join(re.findall(r"(?m)^\.?SHELL(?:FLAGS)?\b.*", content))

    def expand(match: re.Match[str]) -> str:
        if match[1] in values:
            return values[match[1]]
        if re.fullmatch(_PROGRAMS, match[1]):
            return match[1].lower()
        return f"${match[1]}"  # Whoever runs make may set it to anything.

    for match in re.finditer(r"(?m)^[ \t]+([-@+ ]*)((?:.*\\\n)*.*)", content):
        command = match[2]
        for _ in range(3):  # A variable may hold others.
            command = re.sub(r"(?<!\$)\$[({](\w+)[)}]", expand, command)
        yield Script(
            command.replace("$$", "$"),
            line=content.count("\n", 0, match.start()) + 1,
            stops_on_error=re.search(r" -\w*e", options) is not None,
            pipes_fail="pipefail" in options,
            is_ignored="-" in match[1] or ignores_all is not None,
        )


def _of_package(content: str) -> list[Script]:
    try:
        scripts = json.loads(content).get("scripts", {}).values()
    except (ValueError, AttributeError, RecursionError):
        return []
    return [Script(str(script), _line_of(content, json.dumps(script))) for script in scripts]


def _of_tox(content: str) -> Iterator[Script]:
    is_ignored = re.search(r"(?mi)^ignore_outcome\s*=\s*true", content) is not None
    for section in re.finditer(r"(?m)^commands\s*=(.*(?:\n[ \t]+.*)*)", content):
        for line in section[1].replace("\\\n", " ").split("\n"):
            command = re.sub(r"\{posargs:?([^}]*)\}", r"\1", line).strip()
            ignored = is_ignored or command.startswith("-")
            yield Script(command.lstrip("- "), _line_of(content, line), is_ignored=ignored)


def _of_tasks(content: str) -> Iterator[Script]:
    """The tasks of mise, Poe, PDM and Hatch are strings under tables that say so."""
    import tomli

    def strings(value: Any, is_task: bool) -> Iterator[str]:
        if isinstance(value, dict):
            for key, inner in value.items():
                yield from strings(inner, is_task or key in ("tasks", "scripts"))
        elif isinstance(value, list):
            for inner in value:
                yield from strings(inner, is_task)
        elif is_task and isinstance(value, str):
            yield value

    try:
        table = tomli.loads(content)
    except (ValueError, RecursionError):
        return
    for script in strings(table, False):
        yield Script(script, _line_of(content, script), stops_on_error=True)


def _of_yaml(content: str) -> list[Script]:
    import yaml

    try:
        documents = list(yaml.load_all(content, getattr(yaml, "CBaseLoader", yaml.BaseLoader)))
    except (yaml.YAMLError, RecursionError):
        return []
    seen: set[int] = set()
    found = _of_steps(documents, Script("", stops_on_error=True), seen, 0)
    return [script._replace(line=_line_of(content, script.text)) for script in found]


def _of_steps(value: Any, outer: Script, seen: set[int], depth: int) -> Iterator[Script]:
    """`outer` has what the jobs and steps around a value have settled."""
    # An alias repeats a value, and aliases of aliases can repeat it past counting.
    if depth > _MAX_DEPTH or not isinstance(value, dict | list) or id(value) in seen:
        return
    seen.add(id(value))
    if isinstance(value, list):
        for inner in value:
            yield from _of_steps(inner, outer, seen, depth + 1)
        return
    if str(value.get("if")).strip("${} ") == "false" or value.get("when") in ("never", "manual"):
        return
    may_fail = any(str(value.get(key)).strip("${} ") == "true" for key in _MAY_FAIL)
    # GitHub sets `pipefail` only for a step that names its shell. GitLab always does.
    pipes_fail = "bash" in f"{value.get('shell')}{value.get('defaults')}" or "script" in value
    step = outer._replace(
        is_ignored=outer.is_ignored or may_fail, pipes_fail=outer.pipes_fail or pipes_fail
    )
    for key, inner in value.items():
        lines = inner if isinstance(inner, list) else [inner]
        if key in _SCRIPT_KEYS and all(isinstance(line, str) for line in lines):
            yield step._replace(text=re.sub(r"\$\{\{.*?\}\}", "value", "\n".join(lines)))
        else:
            yield from _of_steps(inner, step, seen, depth + 1)
