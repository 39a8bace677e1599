"""How a hook finds heal. Files that are committed hold no path of one machine, and work for a teammate without heal."""

import os
import sys

from heal_check import text
from heal_check.context import Context
from heal_check.install import Edit

FIND = 'h="$(git rev-parse --git-common-dir 2>/dev/null)/../.heal/heal"; [ -x "$h" ] || h=$(command -v heal)'
"""Shell that sets $h to heal, and fails if there is none."""
MISSING = 'echo "heal: not installed here, so this is not checked. Install heal-check and run: heal init" >&2'


def this_heal() -> list[str]:
    script = os.path.join(os.path.dirname(sys.executable), "heal")
    return [script] if os.path.exists(script) else [sys.executable, "-P", "-m", "heal_check"]


def plan(context: Context) -> list[Edit]:
    heal = this_heal()
    script = (
        "#!/bin/sh\n# Written by heal init. Hooks find heal through this file.\n"
        f'[ -x {text.shell(heal[:1])} ] && exec {text.shell(heal)} "$@"\n'
        f'command -v heal >/dev/null && exec heal "$@"\n{MISSING}\n'
    )
    return [Edit(f"{context.home.shared}/heal", text.raw(script), "lets hooks find heal", 0o755)]
