"""`heal doctor` for agents: runs each installed hook as its agent would."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Iterator

from heal_check.agents import AGENTS, adapter, settings
from heal_check.context import Context
from heal_check.errors import UsageError
from heal_check.install.doctor import Diagnosis


def diagnose(context: Context) -> Iterator[Diagnosis]:
    used = settings.detect(context)
    for name in AGENTS:
        subject, mend = f"agent hook {name}", f"{context.heal} init --agent {name}"
        try:
            commands = settings.installed_commands(context, name)
        except UsageError as error:
            yield Diagnosis(subject, False, str(error), mend)
            continue
        if not commands:
            yield from [
                Diagnosis(subject, None, "this agent is used here, but has no hook", mend)
            ] * (name in used)
        elif (
            b'"disableAllHooks": true'
            in b"".join(
                context.repo.read(f".claude/settings{kind}.json") or b"" for kind in ("", ".local")
            )
            and name == "claude"
        ):
            yield Diagnosis(
                subject,
                False,
                "disableAllHooks is set",
                "remove disableAllHooks from .claude/settings*.json",
            )
        elif "run -- pytest" not in _answer(context, name, commands[0], "pytest"):
            yield Diagnosis(
                subject, False, "it let a bare test command through, so it does not find heal", mend
            )
        elif json.loads(_answer(context, name, commands[0], "ls") or "{}"):
            yield Diagnosis(subject, False, "it objects to a harmless command", mend)
        else:
            yield Diagnosis(subject, True, "denies a bare test command, and leaves others alone")


def _answer(context: Context, name: str, hook: str, command: str) -> str:
    payload = json.dumps(adapter(name).sample(command, context.root))
    return subprocess.run(
        hook, shell=True, cwd=context.root, input=payload, capture_output=True, text=True
    ).stdout
