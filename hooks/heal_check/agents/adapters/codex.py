"""Codex CLI, whose payloads and replies are those of Claude Code."""

from __future__ import annotations

from heal_check.agents import protocol
from heal_check.agents.adapters import claude

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from heal_check.agents.protocol import Answer, Json, Read

SETTINGS = ".codex/hooks.json"
SIGNS: Sequence[str] = (".codex",)
NOTE = "Codex: it skips the hooks until you trust them under /hooks."
RUNS_GIT_HOOKS = True
REWRITES = False  # It takes a rewrite only together with permission to run it.
EXPORTS_FILE = ""
PROJECT_FOLDER = ""
PERMISSIONS = ""  # Its sandbox runs commands without asking, and a rule would take them out of it.

sample = claude.sample
read = claude.read
rule = protocol.no_rule
allowed = protocol.none_allowed
switched_off = protocol.no_switch


def hooks(command: str) -> Json:
    matchers = {"PreToolUse": "Bash|apply_patch", "UserPromptSubmit": "", "Stop": ""}
    return protocol.nested(command, 20, matchers)


def reply(answer: Answer | None) -> Json | None:
    if answer and answer.kind == "ask":  # It takes a question for a failure of the hook.
        return None
    return claude.reply(answer)


def guide(read: Read, exists: Callable[[str], bool]) -> str | None:
    return "AGENTS.override.md" if exists("AGENTS.override.md") else None
