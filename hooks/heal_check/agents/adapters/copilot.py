"""Copilot CLI. It denies the command whenever a hook exits with anything but 0."""

from __future__ import annotations

import json
import time

from heal_check import system
from heal_check.agents import protocol

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from heal_check.agents.protocol import Answer, Event, Json

SETTINGS = ".github/hooks/heal-check.json"
SIGNS: Sequence[str] = (".github/copilot-instructions.md", ".github/hooks", ".github/copilot")
NOTE = (
    "Copilot CLI: restart it. It skips the hooks in a folder that is not trusted; "
    "with -p, add --trust-folder."
)
RUNS_GIT_HOOKS = True
REWRITES = True
EXPORTS_FILE = ""
PROJECT_FOLDER = ""
PERMISSIONS = ""  # A rule of its names a program, so one for heal would allow every command.

guide = protocol.no_guide
rule = protocol.no_rule
allowed = protocol.none_allowed
switched_off = protocol.no_switch

_TRANSCRIPT_SECONDS = 1


def hooks(command: str) -> Json:
    entry = {"type": "command", "bash": command, "timeoutSec": 20}
    events = {
        "preToolUse": [entry | {"matcher": "bash|create|edit|str_replace_editor|apply_patch"}],
        "postToolUse": [entry | {"matcher": "bash"}],
        "sessionStart": [entry],
        "userPromptSubmitted": [entry],
        "agentStop": [entry],
    }
    return {"version": 1, "hooks": events}


def sample(command: str, cwd: str) -> Json:
    return {"cwd": cwd, "toolName": "bash", "toolArgs": {"command": command}}


def read(payload: Json) -> Event | None:
    """Its payloads do not name their event, so the fields have to tell."""
    cwd = payload.get("cwd") or "."
    session = str(payload.get("sessionId", ""))
    if "toolName" in payload:
        use = protocol.tool_event(payload["toolName"], payload.get("toolArgs"), cwd, session)
        if "toolResult" in payload:
            return protocol.after_use(use)
        return use
    if "source" in payload:
        return protocol.Event("start", cwd, session)
    if "prompt" in payload:
        return protocol.Event("prompt", cwd, session)
    if "transcriptPath" not in payload and "stopReason" not in payload:
        return None
    event = protocol.Event("stop", cwd, session)
    event.last_words = lambda: _last_words(str(payload.get("transcriptPath")))
    event.was_sent_back = bool(payload.get("stop_hook_active"))
    return event


def reply(answer: Answer | None) -> Json | None:
    if answer is None:
        return None
    if answer.kind == "send back":
        return {"decision": "block", "reason": answer.text}
    if answer.kind == "note":
        return {"additionalContext": answer.text}
    if answer.kind == "rewrite":
        return {"modifiedArgs": answer.arguments}
    return {"permissionDecision": answer.kind, "permissionDecisionReason": answer.text}


def _last_words(transcript: str) -> str | None:
    """It may still be writing the transcript when it calls the hook."""
    deadline = time.monotonic() + _TRANSCRIPT_SECONDS
    while True:
        words = _final_message(system.read_file(transcript) or b"")
        if words is not None or time.monotonic() > deadline:
            return words
        time.sleep(0.05)


def _final_message(transcript: bytes) -> str | None:
    """The last message, if it is the agent's and asks for no tool."""
    for line in reversed(transcript.splitlines()):
        try:
            record = json.loads(line)
        except ValueError:
            continue
        if record.get("type") == "user.message":
            return None
        if record.get("type") == "assistant.message":
            message = record["data"]
            if message.get("toolRequests"):
                return None
            return str(message.get("content", ""))
    return None
