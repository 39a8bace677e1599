"""heal's end of a hand-over: the command that a stub sent, as `heal run` should get it.

Each typed command waits for this module, so it imports next to nothing.
"""

from __future__ import annotations

import os
import site
import sys
import time

from heal_check import system
from heal_check.install.typed import exports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import NoReturn

HANDED_OVER = "HEAL_HANDED_OVER"
"""Tells `heal run` how the command was typed, so that it offers its steps in that form."""
OPTIONS = ("cause", "hypothesis")

_WAITING = "HEAL_WAITING"


def record_start(proof: str) -> None:
    """List the files without which heal would not have got this far, for the stub to watch.

    Whatever heal loads later cannot stop a command, since `give_back` is at hand by then.
    """
    files = {sys.executable, sys.argv[0], os.__file__, os.path.join(sys.prefix, "pyvenv.cfg")}
    for name, module in sys.modules.items():
        if name.partition(".")[0] == "heal_check":
            files.add(module.__file__ or "")
    # An install or an uninstall changes the folder, whatever dates it gives to its files.
    files.update(site.getsitepackages())
    lines = [f"{os.path.abspath(file)}\n" for file in sorted(files) if os.path.exists(file)]
    try:
        system.write_file(proof, os.fsencode("".join(lines)))
    except OSError:  # The stub then asks each time.
        pass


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
    if len(command) < len(words) and command[-1] == "--":  # It only led up to heal's options.
        command.pop()
    return [f"--{name}={value}" for name, value in values.items() if value], command


def give_back(command: Sequence[str]) -> NoReturn:
    """Run a command as if it had never been handed over."""
    import signal

    environ = dict(os.environ)
    environ.pop(HANDED_OVER, None)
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
    import signal
    import threading

    def watch() -> None:
        while str(os.getppid()) == stub:
            time.sleep(0.2)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()
