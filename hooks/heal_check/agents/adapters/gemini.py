"""Gemini CLI. Its shell switches git hooks off, so this hook is its only commit gate."""

from __future__ import annotations

from heal_check.agents import protocol

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from heal_check.agents.protocol import Answer, Event, EventKind, Json, Read

SETTINGS = ".gemini/settings.json"
SIGNS: Sequence[str] = (".gemini", "GEMINI.md")
NOTE = "Gemini CLI: it warns once about the new project hooks."
RUNS_GIT_HOOKS = False
REWRITES = True
EXPORTS_FILE = ""
PROJECT_FOLDER = "GEMINI_PROJECT_DIR"
PERMISSIONS = f"tools.allowed in {SETTINGS}"

_SHELL = "run_shell_command"
_MILLISECONDS = 20_000
_KINDS: dict[str, EventKind] = {
    "SessionStart": "start",
    "BeforeAgent": "prompt",
    "AfterAgent": "stop",
}


def hooks(command: str) -> Json:
    tools = {"BeforeTool": f"{_SHELL}|write_file|replace", "AfterTool": _SHELL}
    return protocol.nested(command, _MILLISECONDS, tools | dict.fromkeys(_KINDS, ""))


def sample(command: str, cwd: str) -> Json:
    return {
        "hook_event_name": "BeforeTool",
        "cwd": cwd,
        "tool_name": _SHELL,
        "tool_input": {"command": command},
    }


def read(payload: Json) -> Event | None:
    name = payload.get("hook_event_name", "BeforeTool")
    cwd = payload.get("cwd") or "."
    session = str(payload.get("session_id", ""))
    if name in ("BeforeTool", "AfterTool"):
        use = protocol.tool_event(payload.get("tool_name"), payload.get("tool_input"), cwd, session)
        if name == "BeforeTool":
            return use
        return protocol.after_use(use)
    if name not in _KINDS:
        return None
    event = protocol.Event(_KINDS[name], cwd, session)
    event.last_words = lambda: payload.get("prompt_response")
    event.was_sent_back = bool(payload.get("stop_hook_active"))
    return event


def reply(answer: Answer | None) -> Json | None:
    # It is never told to ask: `gemini -p` would wait for ever, and the payload does not say
    # whether anyone is there.
    if answer is None or answer.kind == "ask":
        return {}  # With no output it would read standard error.
    if answer.kind == "note":
        return {"systemMessage": answer.text}
    if answer.kind == "rewrite":
        rewrite = {"hookEventName": "BeforeTool", "tool_input": answer.arguments}
        return {"hookSpecificOutput": rewrite}
    return {"decision": "deny", "reason": answer.text}


def guide(read: Read, exists: Callable[[str], bool]) -> str | None:
    chosen = protocol.setting(read(SETTINGS), "context", "fileName") or "GEMINI.md"
    names = chosen if isinstance(chosen, list) else [chosen]
    if "AGENTS.md" in names:
        return None
    return str(names[0])


def rule(prefix: str) -> str:
    return f'"{_SHELL}({prefix})"'


def allowed(read: Read) -> list[str]:
    rules = protocol.setting(read(SETTINGS), "tools", "allowed")
    return protocol.prefixes(rules, rf"(?:{_SHELL}|ShellTool)\((.*)\)")


def switched_off(read: Read) -> str | None:
    if protocol.setting(read(SETTINGS), "hooksConfig", "enabled") is False:
        return f"hooksConfig.enabled in {SETTINGS}"
    return None
