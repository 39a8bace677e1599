"""The tox plugin that carries the probes and the throwaway databases into each environment.

tox drops every variable that its config does not name, so the tests would use the shared database.
"""

from __future__ import annotations

import json
import os
from typing import Any

import pluggy

_hook = pluggy.HookimplMarker("tox")


def _variables() -> list[str] | None:
    """Those that point at the run's databases, or None outside a run."""
    try:
        with open(os.path.join(os.environ["HEAL_PROBE"], "plan.json"), encoding="utf-8") as file:
            return list(json.load(file)["variables"])
    except (KeyError, OSError, ValueError):
        return None


@_hook(optionalhook=True)
def tox_configure(config: Any) -> None:
    """tox 3, where the tests get their databases but no probe."""
    for environment in config.envconfigs.values():
        environment.passenv.update(_variables() or ())


@_hook(optionalhook=True)
def tox_before_run_commands(tox_env: Any) -> None:
    variables = _variables()
    if variables is None:
        return
    # Passed and not set, so that the project's own set_env and disallow_pass_env still win.
    tox_env.conf["pass_env"].extend([*variables, "HEAL_ACTIVE", "HEAL_PROBE"])
    python = getattr(tox_env, "base_python", None)
    if python and tuple(python.version_info[:2]) >= (3, 8):
        here = os.path.dirname(__file__)
        theirs = tox_env.environment_variables.get("PYTHONPATH", "").split(os.pathsep)
        if here not in theirs:
            path = os.pathsep.join([*filter(None, theirs), here])
            tox_env.conf["set_env"].update({"PYTHONPATH": path})
