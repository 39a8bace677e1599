"""Claude Code. Cursor and Copilot CLI load its settings too, so a payload may be theirs."""

from __future__ import annotations

from heal_check.agents import protocol

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from heal_check.agents.protocol import Answer, Event, EventKind, Json, Read

SETTINGS = ".claude/settings.json"
SIGNS: Sequence[str] = (".claude", "CLAUDE.md")
NOTE = "Claude Code: restart it in the project's root, or review the new hooks under /hooks."
RUNS_GIT_HOOKS = True
# It can, but the user's rules would then judge the wrapped command. Exports need no new rule.
REWRITES = False
EXPORTS_FILE = "CLAUDE_ENV_FILE"
PROJECT_FOLDER = "CLAUDE_PROJECT_DIR"
PERMISSIONS = f"permissions.allow in {SETTINGS}"

_FILES = (SETTINGS, ".claude/settings.local.json")
_KINDS: dict[str, EventKind] = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "Stop": "stop",
}


def hooks(command: str) -> Json:
    tools = "Bash|Monitor|Edit|Write|MultiEdit|NotebookEdit"
    return protocol.nested(command, 20, {"PreToolUse": tools} | dict.fromkeys(_KINDS, ""))


def sample(command: str, cwd: str) -> Json:
    return {
        "hook_event_name": "PreToolUse",
        "cwd": cwd,
        "tool_name": "Bash",
        "tool_input": {"command": command},
    }


def read(payload: Json) -> Event | None:
    name = payload.get("hook_event_name", "PreToolUse")
    cwd = payload.get("cwd") or "."
    session = str(payload.get("session_id", ""))
    if name == "PreToolUse":
        tool = payload.get("tool_name")
        return protocol.tool_event(tool, payload.get("tool_input"), cwd, session)
    if name not in _KINDS:
        return None
    event = protocol.Event(_KINDS[name], cwd, session)
    event.last_words = lambda: payload.get("last_assistant_message")
    event.was_sent_back = bool(payload.get("stop_hook_active"))
    return event


def reply(answer: Answer | None) -> Json | None:
    if answer is None:
        return None
    if answer.kind == "send back":
        return {"decision": "block", "reason": answer.text}
    if answer.kind == "note":
        return {"systemMessage": answer.text}
    decision = {
        "hookEventName": "PreToolUse",
        "permissionDecision": "ask" if answer.kind == "ask" else "deny",
        "permissionDecisionReason": answer.text,
    }
    return {"hookSpecificOutput": decision}


def guide(read: Read, exists: Callable[[str], bool]) -> str | None:
    """It reads AGENTS.md only where there is no CLAUDE.md."""
    return next(filter(exists, ("CLAUDE.md", ".claude/CLAUDE.md")), None)


def rule(prefix: str) -> str:
    return f'"Bash({prefix} *)"'


def allowed(read: Read) -> list[str]:
    found = []
    for file in (f"~/{SETTINGS}", *_FILES):
        rules = protocol.setting(read(file), "permissions", "allow")
        found += protocol.prefixes(rules, r"Bash\((.*?):?\*\)")
    return found


def switched_off(read: Read) -> str | None:
    for file in reversed(_FILES):  # The local file wins.
        value = read(file).get("disableAllHooks")
        if value is not None:
            if value:
                return f"disableAllHooks in {file}"
            return None
    return None
