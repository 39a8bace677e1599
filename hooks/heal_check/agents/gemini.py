"""Gemini CLI. Its shell switches git hooks off, so this hook is its only commit gate.

It is never told to ask: `gemini -p` would wait for ever, and the payload does not say whether anyone is there.
"""

from __future__ import annotations

from heal_check.agents import nested

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heal_check.agents import Json

FILE = ".gemini/settings.json"
SIGNS = (".gemini", "GEMINI.md")
GIT_HOOKS = False
NOTE = "Gemini CLI: it warns once about the new project hook."


def hooks(command: str) -> Json:
    return nested(
        "BeforeTool", "run_shell_command|write_file|replace", command, 20_000
    )  # In milliseconds.


def sample(command: str, cwd: str) -> Json:
    return {
        "hook_event_name": "BeforeTool",
        "cwd": cwd,
        "tool_name": "run_shell_command",
        "tool_input": {"command": command},
    }


def reply(decision: str | None, reason: str) -> Json | None:
    return (
        {"decision": decision, "reason": reason} if decision == "deny" else {}
    )  # With no output it reads stderr.
