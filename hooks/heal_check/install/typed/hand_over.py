"""heal's end of a hand-over: the command that a stub sent, as `heal run` should get it."""

from __future__ import annotations

import os
import signal
import time
from collections.abc import Mapping, Sequence
from typing import NoReturn

from heal_check import system
from heal_check.install.typed import exports

HANDED_OVER = "HEAL_HANDED_OVER"
"""Tells `heal run` that the command was typed bare, so that it offers its steps in that form."""
OPTIONS = ("cause", "hypothesis")

_WAITING = "HEAL_WAITING"
# These put a folder on PATH that the caller's shell does not have.
_PATH_LAUNCHERS = ("UV_RUN_RECURSION_DEPTH", "npm_execpath", "NODE_RUN_SCRIPT_NAME", "PDM_RUN_CWD")


def split_options(words: Sequence[str], environ: Mapping[str, str]) -> tuple[list[str], list[str]]:
    """The options for `heal run`, and the command without them.

    A cause comes as `--heal-cause TEXT` among the runner's arguments, or in HEAL_CAUSE.
    """
    values = {name: environ.get(f"HEAL_{name.upper()}") for name in OPTIONS}
    command = []
    rest = iter(words)
    for word in rest:
        flag, joined, value = word.partition("=")
        name = flag.removeprefix("--heal-")
        if name != flag and name in OPTIONS:
            values[name] = value if joined else next(rest, "")
        else:
            command.append(word)
    return [f"--{name}={value}" for name, value in values.items() if value], command


def as_typed(command: Sequence[str], environ: Mapping[str, str]) -> list[str]:
    """The shortest spelling of a command: `pytest` for `/venv/bin/python /venv/bin/pytest`."""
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


def give_back(command: Sequence[str]) -> NoReturn:
    """Run a command as if it had never been handed over."""
    environ = dict(os.environ)
    program = system.find_program(command[0], environ) or command[0]
    if "/" not in command[0]:
        # This goes past the stub on PATH. What the program starts may still hand itself over.
        exports.add_to(environ, environ[exports.SWITCH])
    else:
        environ[exports.SWITCH] = ""
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execve(program, list(command), environ)


def end_with_the_stub() -> None:
    """Where the stub waits for heal, a signal that was meant for the runner ends only the stub."""
    stub = os.environ.pop(_WAITING, None)
    if stub != str(os.getppid()):
        return
    import threading

    def watch() -> None:
        while str(os.getppid()) == stub:
            time.sleep(0.2)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()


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
