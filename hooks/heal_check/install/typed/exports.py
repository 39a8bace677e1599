"""The variables that `heal env` sets, and how they are taken out again."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import MutableMapping

SWITCH = "HEAL_TYPED"
"""Names the folder of the stubs. While it is empty or unset, they do nothing."""
VARIABLES = {"python": "PYTHONPATH", "node": "NODE_OPTIONS", "native": "PATH"}
"""The variable that carries the stub into each kind of runner."""
FOLDER_NAME = "heal-check/typed-"

_PRELOAD = rf'--require "[^"]*/{FOLDER_NAME}[^"]*" ?'


def script(folder: str) -> str:
    """Shell code that puts the stubs before whatever each variable holds."""
    lines = [f"export {SWITCH}={shlex.quote(folder)}"]
    for name, value, separator in _additions(folder):
        lines.append(f'export {name}={shlex.quote(value)}"${{{name}:+{separator}${name}}}"')
    return "\n".join(lines) + "\n"


def add_to(environ: MutableMapping[str, str], folder: str) -> None:
    for name, value, separator in _additions(folder):
        environ[name] = separator.join(filter(None, (value, environ.get(name))))


def remove_from(environ: MutableMapping[str, str]) -> None:
    """Tests then see the environment that they would without heal, and runs compare as equal."""
    for name in VARIABLES.values():
        value = environ.get(name, "")
        if FOLDER_NAME not in value:
            continue
        if name == VARIABLES["node"]:
            environ[name] = re.sub(_PRELOAD, "", value).strip()
        else:
            environ[name] = ":".join(part for part in value.split(":") if FOLDER_NAME not in part)
        if not environ[name]:
            del environ[name]


def _additions(folder: str) -> list[tuple[str, str, str]]:
    """Each variable, what is put first in it, and what separates its parts."""
    preload = json.dumps(f"{folder}/preload.cjs", ensure_ascii=False)
    return [
        (VARIABLES["python"], f"{folder}/python", ":"),
        (VARIABLES["node"], f"--require {preload}", " "),
        (VARIABLES["native"], f"{folder}/bin", ":"),
    ]
