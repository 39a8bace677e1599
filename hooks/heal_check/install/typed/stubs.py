"""Writes the stubs through which runners hand themselves over.

They lie in the user's data folder, and are never removed or changed. Node refuses to start when a
file that NODE_OPTIONS names is gone, so they have to outlive the repository and heal itself.
"""

from __future__ import annotations

import json
import os
import py_compile

from heal_check import system, text
from heal_check.errors import Unreachable
from heal_check.git.repo import Repo
from heal_check.install import locating
from heal_check.install.typed import exports
from heal_check.runners import RUNNERS

_SOURCE = os.path.join(os.path.dirname(__file__), "files")


def install(repo: Repo | None) -> str:
    """Write whatever is missing, and return the shell code that puts the stubs in force."""
    files = _files()
    data_folder = os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")
    folder = f"{os.path.abspath(data_folder)}/{exports.FOLDER_NAME}{text.digest(files, size=10)}"
    if set(folder) & set(':"\\'):  # PATH and NODE_OPTIONS would read these as syntax.
        raise Unreachable(f"{folder} cannot be named in PATH. Set XDG_DATA_HOME to another folder.")
    try:
        for name, content in files.items():
            _write(f"{folder}/{name}", content)
    except OSError as error:
        raise Unreachable(
            f"cannot write the stubs for typed commands: {error}. Set XDG_DATA_HOME to a folder "
            "that can be written, or run tests as `heal run -- COMMAND`."
        ) from None
    if repo and locating.is_adopted(repo) and not locating.has_launcher(repo):
        repo.home.prepare()  # A new clone, or one that `git clean` has been through.
        system.write_file(locating.launcher_path(repo), locating.launcher(), 0o755)
    return exports.script(folder)


def _files() -> dict[str, str]:
    scripts = [row.script for row in RUNNERS.values() if row.script]
    flags = [words[1] for words in _programs("node") if words[0] == "node"]
    node_runners = json.dumps({"scripts": scripts, "flags": flags})
    files = {
        "hand-over": _source("hand-over.sh"),
        "python/sitecustomize.py": _source("sitecustomize.py").replace(
            "_PROGRAMS = ()", f"_PROGRAMS = {tuple(_programs('python'))!r}"
        ),
        "preload.cjs": _source("preload.cjs").replace("RUNNERS = {}", f"RUNNERS = {node_runners}"),
    }
    native = _programs("native")
    for program in sorted({words[0] for words in native}):
        # A stub for a program that is missing would make it look installed.
        if system.find_program(program, os.environ):
            actions = sorted({words[1] for words in native if words[0] == program})
            stub = _source("native.sh").replace("actions=", f"actions='{' '.join(actions)}'")
            files[f"bin/{program}"] = stub
    return files


def _programs(host: str) -> list[tuple[str, ...]]:
    return [words for row in RUNNERS.values() if row.host == host for words in row.programs]


def _source(name: str) -> str:
    return text.decode(system.read_file(f"{_SOURCE}/{name}") or b"")


def _write(path: str, content: str) -> None:
    if system.read_file(path) == content.encode():
        return
    system.write_file(path, content.encode(), 0o755)
    if path.endswith(".py"):  # Every Python process loads it, also those that keep no bytecode.
        py_compile.compile(path)
