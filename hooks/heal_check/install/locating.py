"""How a hook finds heal.

Files that are committed hold no path of one machine, and work for a teammate without heal.
"""

import os
import sys

from heal_check import config, text
from heal_check.git.repo import Repo
from heal_check.home import BASELINE

FIND = (
    'h="$(git rev-parse --git-common-dir 2>/dev/null)/../.heal/heal"; '
    '[ -x "$h" ] || h=$(command -v heal)'
)
"""Shell that sets $h to heal, and fails if there is none."""
MISSING = (
    'echo "heal: not installed here, so this is not checked. '
    'Install heal-check and run: heal init" >&2'
)


def this_heal() -> list[str]:
    script = os.path.join(os.path.dirname(sys.executable), "heal")
    return [script] if os.path.exists(script) else [sys.executable, "-P", "-m", "heal_check"]


def can_start() -> str:
    """Shell that fails if this heal or its Python is gone, or is out of the user's reach."""
    programs = dict.fromkeys([this_heal()[0], sys.executable])
    return " && ".join(f"[ -x {text.shell([program])} ]" for program in programs)


def launcher() -> bytes:
    """The script through which hooks and stubs find this heal."""
    heal = this_heal()
    return text.raw(
        "#!/bin/sh\n"
        "# Written by heal init. Hooks find heal through this file.\n"
        f'{can_start()} && exec {text.shell(heal)} "$@"\n'
        'command -v heal >/dev/null && exec heal "$@"\n'
        f"{MISSING}\n"
    )


def launcher_path(repo: Repo) -> str:
    return f"{repo.home.shared}/heal"


def has_launcher(repo: Repo) -> bool:
    return os.access(launcher_path(repo), os.X_OK)


def is_adopted(repo: Repo) -> bool:
    """Whether the working tree has one of the files that `heal init` writes for a commit."""
    return os.path.exists(f"{repo.root}/{BASELINE}") or config.find(repo.read) is not None


def call(stage: str, arguments: str = '"$@"') -> str:
    """One line of shell that runs the commit gate, for a hook manager's config."""
    command = f'"$h" hook {stage} {arguments}'.strip()
    return f"if {FIND}; then {command} || exit $?; else {MISSING}; fi"
