"""`heal doctor` for agents: runs each installed hook as its agent would."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Iterator

from heal_check.agents import adapters
from heal_check.agents.registry import AGENTS
from heal_check.agents.setup import permissions, settings
from heal_check.context import Context
from heal_check.errors import UsageError
from heal_check.install.doctor.diagnosis import Diagnosis
from heal_check.install.typed import exports


def diagnose(context: Context) -> Iterator[Diagnosis]:
    used = settings.detect(context)
    for name in AGENTS:
        subject = f"agent hook {name}"
        mend = f"{context.heal} init --agent {name}"
        try:
            hooks = settings.installed(context.repo, name)
        except UsageError as error:
            yield Diagnosis(subject, False, str(error), mend)
            continue
        if hooks:
            yield from _installed(context, name, next(iter(hooks.values())))
        elif name in used:
            yield Diagnosis(subject, None, "this agent is used here, but has no hook", mend)
        if name in used:
            yield from _permissions(context, name)


def _installed(context: Context, name: str, hook: str) -> Iterator[Diagnosis]:
    subject = f"agent hook {name}"
    mend = f"{context.heal} init --agent {name}"
    if setting := adapters.load(name).switched_off(settings.reader(context.repo)):
        yield Diagnosis(subject, False, "its hooks are switched off", f"remove {setting}")
    elif "run -- pytest" not in _answer(context, name, hook, "pytest"):
        detail = "it let a bare test command through, so it does not find heal"
        yield Diagnosis(subject, False, detail, mend)
    elif _answer(context, name, hook, "ls").strip() not in ("", "{}"):
        yield Diagnosis(subject, False, "it objects to a harmless command", mend)
    else:
        yield Diagnosis(subject, True, "sees a bare test command, and leaves others alone")
        if not settings.is_current(context.repo, name):
            detail = "it lacks the hooks for typed commands or for the end of a turn"
            yield Diagnosis(subject, None, detail, mend)


def _permissions(context: Context, name: str) -> Iterator[Diagnosis]:
    for prefix in permissions.too_wide(context.repo, name):
        yield Diagnosis(
            f"permissions of {name}",
            None,
            f"the rule for `{prefix} *` allows every command, even those that other rules deny",
            f"replace it with the narrow rules that `{context.heal} init` prints",
        )


def _answer(context: Context, name: str, hook: str, command: str) -> str:
    payload = json.dumps(adapters.load(name).sample(command, context.root))
    # Under the exports, the hook would rightly let a bare command through.
    env = context.repo.env | {exports.SWITCH: ""}
    done = subprocess.run(
        hook, shell=True, cwd=context.root, env=env, input=payload, capture_output=True, text=True
    )
    return done.stdout
