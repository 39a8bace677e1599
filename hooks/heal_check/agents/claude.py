"""Claude Code. Cursor and Copilot CLI load its settings too, so a payload may be theirs."""

from __future__ import annotations

from heal_check.agents import nested

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heal_check.agents import Json

FILE = ".claude/settings.json"
SIGNS = (".claude", "CLAUDE.md")
NOTE = "Claude Code: restart it in the project's root, or review the new hook under /hooks."


def hooks(command: str) -> Json:
    return nested("PreToolUse", "Bash|Edit|Write|MultiEdit|NotebookEdit", command, 20)


def sample(command: str, cwd: str) -> Json:
    return {
        "hook_event_name": "PreToolUse",
        "cwd": cwd,
        "tool_name": "Bash",
        "tool_input": {"command": command},
    }


def reply(decision: str | None, reason: str) -> Json | None:
    answer = {
        "hookEventName": "PreToolUse",
        "permissionDecision": decision,
        "permissionDecisionReason": reason,
    }
    return {"hookSpecificOutput": answer} if decision else None
