"""Cursor. Only beforeShellExecution can ask, and only preToolUse sees file edits."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heal_check.agents import Json

FILE = ".cursor/hooks.json"
SIGNS = (".cursor", ".cursorrules")
NOTE = "Cursor: project hooks run in a trusted workspace only."


def hooks(command: str) -> Json:
    entry = {"command": command, "timeout": 20}
    return {
        "version": 1,
        "hooks": {
            "beforeShellExecution": [entry],
            "preToolUse": [entry | {"matcher": "Write|Delete"}],
        },
    }


def sample(command: str, cwd: str) -> Json:
    return {
        "hook_event_name": "beforeShellExecution",
        "cursor_version": "2",
        "cwd": cwd,
        "command": command,
    }


def reply(decision: str | None, reason: str) -> Json | None:
    # Some versions take empty output for invalid JSON, and block the tool.
    return (
        {"permission": decision, "user_message": reason, "agent_message": reason}
        if decision
        else {}
    )
