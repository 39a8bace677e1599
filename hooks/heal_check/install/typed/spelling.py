"""Spells a command that was handed over as somebody would type it.

A stub sees only the runner's own process. The launcher that started it shows in its variables.
"""

from __future__ import annotations

import os

from heal_check import system

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

_PYTHON_LAUNCHERS = {"UV_RUN_RECURSION_DEPTH": "uv run", "PDM_RUN_CWD": "pdm run"}
# These put a folder on PATH that the caller's shell does not have.
_PATH_LAUNCHERS = (*_PYTHON_LAUNCHERS, "npm_execpath", "NODE_RUN_SCRIPT_NAME")
_PLAIN = set("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:=")
_SHELL_SYNTAX = "&|;<>$`'\"*"


def shortest(command: Sequence[str], environ: Mapping[str, str]) -> list[str]:
    """The same command, as `pytest` for `/venv/bin/python /venv/bin/pytest`."""
    words = list(command)
    if len(words) > 1 and _is_started_by(words[1], words[0], environ):
        words = words[1:]
    path = words[0]
    if "/" not in path:
        return words
    name = os.path.basename(path)
    is_launched = any(variable in environ for variable in _PATH_LAUNCHERS)
    if not is_launched and system.find_program(name, environ) == path:
        words[0] = name
    elif os.path.dirname(path).startswith(f"{os.getcwd()}/"):
        words[0] = os.path.relpath(path)
    return words


def to_repeat(words: Sequence[str], environ: Mapping[str, str]) -> str:
    """A line that starts these words again, and passes any further arguments to the runner.

    It goes through the same launcher, since a permission rule may allow no other command.
    """
    if "--test" in words:  # Node rejects an option that it does not know, before any stub loads.
        words = [*words, "--"]
    # pnpm starts a program's real file, such as vitest.mjs, where others start a link to it.
    program = os.path.basename(words[0]).removesuffix(".mjs").removesuffix(".js")
    bare = [program, *words[1:]]
    for variable, launcher in _PYTHON_LAUNCHERS.items():
        if variable in environ:
            return f"{launcher} {_shell(bare)}"
    line = _package_script(bare, environ) or _shell(words)
    # A package manager goes to the package's folder, and says where its caller was.
    typed_in = environ.get("INIT_CWD", ".")
    if "npm_execpath" in environ and os.path.realpath(typed_in) != os.getcwd():
        return f"cd {_shell([os.getcwd()])} && {line}"
    return line


def _package_script(words: Sequence[str], environ: Mapping[str, str]) -> str | None:
    """The call of the running package script, if it consists of the runner's command alone."""
    name = environ.get("npm_lifecycle_event")
    manager = environ.get("npm_config_user_agent", "").partition("/")[0]
    if "NODE_RUN_SCRIPT_NAME" in environ:
        name = environ["NODE_RUN_SCRIPT_NAME"]
        manager = "node"
    if name == "npx":
        return f"npx {_shell(words)}"
    if not name or not manager:
        return None
    script = _script(name)
    own = script.split()
    if not own or any(sign in script for sign in _SHELL_SYNTAX):
        return None
    if list(words[: len(own)]) != own:
        return None
    return _shell([*_script_call(manager, name), *words[len(own) :]])


def _script_call(manager: str, name: str) -> list[str]:
    """The words after which each argument goes to the script."""
    if manager == "node":
        return ["node", "--run", name, "--"]
    call = [manager, "run", name]
    if name == "test" and manager != "bun":  # `bun test` is Bun's own runner.
        call = [manager, "test"]
    if manager == "npm":
        call.append("--")
    return call


def _script(name: str) -> str:
    """As it is written. The variable that holds it may have the caller's arguments too."""
    import json

    try:
        return str(json.loads(system.read_file("package.json") or b"")["scripts"][name])
    except (ValueError, LookupError, TypeError):
        return ""


def _is_started_by(script: str, interpreter: str, environ: Mapping[str, str]) -> bool:
    """Whether running a script by itself starts this very interpreter."""
    if "/" not in script or not os.path.isfile(script) or not os.access(script, os.X_OK):
        return False
    with open(script, "rb") as file:
        first_line = os.fsdecode(file.readline(500))
    words = first_line.removeprefix("#!").split()
    if len(words) == 2 and words[0] == "/usr/bin/env":
        words = [system.find_program(words[1], environ) or ""]
    return first_line.startswith("#!") and words == [interpreter]


def _shell(words: Sequence[str]) -> str:
    """Each typed command waits for this, and most have no word that needs quotes."""
    if all(word and set(word) <= _PLAIN for word in words):
        return " ".join(words)
    from heal_check import text

    return text.shell(words)
