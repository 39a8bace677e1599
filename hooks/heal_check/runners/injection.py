"""Gets the probes into whichever runners a command ends up starting, through its environment alone.

Each way in fails safe: if a Makefile or a container drops the variable, the tests run with no probe.
"""

import json
import os
import sys
from collections.abc import Mapping, Sequence

from heal_check import system, text

_SOURCE = os.path.join(os.path.dirname(__file__), "probes")
_PYTHON_FILES = ("heal_check_probe.py", "heal_check_channel.py", "heal_check_tox.py")
_ENTRY_POINTS = (
    b"[pytest11]\nheal_check_probe = heal_check_probe\n[tox]\nheal_check_tox = heal_check_tox\n"
)
VARIABLE = "HEAL_PROBE"


def inject(
    command: Sequence[str], environ: Mapping[str, str], run_folder: str, cache: str
) -> tuple[list[str], dict[str, str]]:
    """The command and environment to start."""
    env, words = {**environ, VARIABLE: run_folder}, list(command)
    plugin = _python_plugins(f"{cache}/probe")
    env["PYTHONPATH"] = ":".join(filter(None, (environ.get("PYTHONPATH"), plugin)))
    isolated = {"-I", "-E"} & {*words} or not any(
        "pytest" in os.path.basename(word) for word in words
    )
    if (
        environ.get("PYTEST_DISABLE_PLUGIN_AUTOLOAD")
        and not isolated
        and words[0] not in ("make", "sh", "bash", "env")
    ):
        env["PYTEST_PLUGINS"] = ",".join(
            filter(None, (environ.get("PYTEST_PLUGINS"), "heal_check_probe"))
        )
    preload = f"--require {json.dumps(f'{_SOURCE}/preload.cjs', ensure_ascii=False)}"
    env["NODE_OPTIONS"] = f"{environ.get('NODE_OPTIONS', '')} {preload}".strip()
    by_path = os.path.basename(words[0]) == "go"
    if go := system.find_program(words[0] if by_path else "go", environ):
        shim = _go_shim(f"{run_folder}/bin", os.path.abspath(go))
        env["PATH"] = f"{os.path.dirname(shim)}:{environ.get('PATH', '')}"
        words[0] = shim if by_path else words[0]
    return words, env


def _python_plugins(folder: str) -> str:
    """Plugins for pytest and tox, which are found through their entry points.

    Naming one in PYTEST_PLUGINS would stop pytest where it is lost.
    """
    files = {name: system.read_file(f"{_SOURCE}/{name}") or b"" for name in _PYTHON_FILES}
    files["heal_check_probe-1.dist-info/METADATA"] = (
        b"Metadata-Version: 2.1\nName: heal-check-probe\nVersion: 1\n"
    )
    files["heal_check_probe-1.dist-info/entry_points.txt"] = _ENTRY_POINTS
    for name, content in files.items():
        if system.read_file(f"{folder}/{name}") != content:
            system.write_file(f"{folder}/{name}", content)
    return folder


def _go_shim(folder: str, go: str) -> str:
    """A `go` that touches only `go test`. GOFLAGS=-json would also change `go vet`, `go list` and `go env`."""
    probe = text.shell([sys.executable, "-E", "-S", f"{_SOURCE}/heal_check_go.py", "test", go])
    script = (
        f'#!/bin/sh\nif [ -n "${VARIABLE}" ] && {{ [ "$1" = test ] || [ "$1 $3" = "-C test" ]; }}; then exec '
        f'{probe} "$@"; fi\n'
        f'exec {text.shell([go])} "$@"\n'
    )
    system.write_file(f"{folder}/go", text.raw(script), 0o755)
    return f"{folder}/go"
