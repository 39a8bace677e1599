"""Copilot CLI. It denies the command whenever a hook exits with anything but 0."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heal_check.agents import Json

FILE = ".github/hooks/heal-check.json"
SIGNS = (".github/copilot-instructions.md", ".github/hooks", ".github/copilot")
NOTE = "Copilot CLI: restart it. It skips the hook in a folder that is not trusted; with -p, add --trust-folder."


def hooks(command: str) -> Json:
    entry = {
        "type": "command",
        "matcher": "bash|create|edit|str_replace_editor|apply_patch",
        "bash": command,
        "timeoutSec": 20,
    }
    return {"version": 1, "hooks": {"preToolUse": [entry]}}


def sample(command: str, cwd: str) -> Json:
    return {"sessionId": "doctor", "cwd": cwd, "toolName": "bash", "toolArgs": {"command": command}}


def reply(decision: str | None, reason: str) -> Json | None:
    return (
        {"permissionDecision": decision, "permissionDecisionReason": reason} if decision else None
    )
