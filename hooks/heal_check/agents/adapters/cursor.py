"""Cursor. Only beforeShellExecution can ask, and only preToolUse sees file edits."""

from __future__ import annotations

from heal_check.agents import protocol

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from heal_check.agents.protocol import Answer, Event, EventKind, Json

SETTINGS = ".cursor/hooks.json"
SIGNS: Sequence[str] = (".cursor", ".cursorrules")
NOTE = "Cursor: project hooks run in a trusted workspace only."
RUNS_GIT_HOOKS = True
REWRITES = False
EXPORTS_FILE = ""
PROJECT_FOLDER = "CURSOR_PROJECT_DIR"
PERMISSIONS = ""  # A rule of its names a program, so one for heal would allow every command.

guide = protocol.no_guide
rule = protocol.no_rule
allowed = protocol.none_allowed
switched_off = protocol.no_switch

_KINDS: dict[str, EventKind] = {
    "beforeSubmitPrompt": "prompt",
    "afterAgentResponse": "said",
    "stop": "stop",
}


def hooks(command: str) -> Json:
    entry = {"command": command, "timeout": 20}
    events = {"beforeShellExecution": [entry], "preToolUse": [entry | {"matcher": "Write|Delete"}]}
    return {"version": 1, "hooks": events | {name: [entry] for name in _KINDS}}


def sample(command: str, cwd: str) -> Json:
    return {
        "hook_event_name": "beforeShellExecution",
        "cursor_version": "2",
        "cwd": cwd,
        "command": command,
    }


def read(payload: Json) -> Event | None:
    name = payload.get("hook_event_name", "preToolUse")
    cwd = payload.get("cwd") or (payload.get("workspace_roots") or ["."])[0]
    session = str(payload.get("conversation_id", ""))
    if name == "beforeShellExecution":
        return protocol.tool_event("shell", payload, cwd, session)
    if name in ("preToolUse", "PreToolUse"):
        tool = payload.get("tool_name")
        return protocol.tool_event(tool, payload.get("tool_input"), cwd, session)
    if name not in _KINDS or payload.get("status") in ("aborted", "error"):
        return None
    event = protocol.Event(_KINDS[name], cwd, session)
    event.last_words = lambda: payload.get("text")
    event.was_sent_back = bool(payload.get("loop_count"))
    return event


def reply(answer: Answer | None) -> Json | None:
    if answer is None:
        return {}  # Some versions take empty output for invalid JSON, and block the tool.
    if answer.kind == "send back":
        return {"followup_message": answer.text}
    words = {"user_message": answer.text, "agent_message": answer.text}
    if answer.kind == "note":
        return words
    return {"permission": "ask" if answer.kind == "ask" else "deny", **words}
