"""The variables that `heal env` sets, and how they are taken out again.

Under the exports each command of heal's loads this first, so it imports nothing.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import MutableMapping

SWITCH = "HEAL_TYPED"
"""Names the folder of the stubs. While it is empty or unset, they do nothing."""
VARIABLES = {"python": "PYTHONPATH", "node": "NODE_OPTIONS", "native": "PATH"}
"""The variable that carries the stub into each kind of runner."""
FOLDER_NAME = "heal-check/typed-"

_REQUIRE = '--require "'


def script(folder: str) -> str:
    """Shell code that puts the stubs before whatever each variable holds."""
    import shlex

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
            environ[name] = _without_preload(value)
        else:
            environ[name] = ":".join(part for part in value.split(":") if FOLDER_NAME not in part)
        if not environ[name]:
            del environ[name]


def _without_preload(options: str) -> str:
    kept, *required = options.split(_REQUIRE)
    for piece in required:
        path, _, rest = piece.partition('"')
        if FOLDER_NAME in path:
            kept += rest.removeprefix(" ")
        else:
            kept += _REQUIRE + piece
    return kept.strip()


def _additions(folder: str) -> list[tuple[str, str, str]]:
    """Each variable, what is put first in it, and what separates its parts."""
    return [
        (VARIABLES["python"], f"{folder}/python", ":"),
        (VARIABLES["node"], f'{_REQUIRE}{folder}/preload.cjs"', " "),
        (VARIABLES["native"], f"{folder}/bin", ":"),
    ]
