"""Coding agents' pre-tool hooks. The hook runs on every command, so what decides "no opinion" imports next to nothing.

An adapter has `FILE` (its settings), `SIGNS` (paths that show the agent is used), `NOTE`, and three functions:
`hooks(command)` gives the settings to merge, `sample(command, cwd)` a payload as the agent sends it, and
`reply(decision, reason)` the answer in its format. A decision is "deny", "ask", or None for no opinion. Never "allow".
It sets `GIT_HOOKS = False` if the agent's shell switches git hooks off.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Json = dict[str, Any]

AGENTS = {
    "claude": "heal_check.agents.claude",
    "cursor": "heal_check.agents.cursor",
    "codex": "heal_check.agents.codex",
    "gemini": "heal_check.agents.gemini",
    "copilot": "heal_check.agents.copilot",
}


def adapter(name: str) -> Any:
    __import__(AGENTS[name])
    return sys.modules[AGENTS[name]]


def nested(event: str, matcher: str, command: str, timeout: int) -> Json:
    """The layout of settings that Claude Code, Codex and Gemini CLI share."""
    return {
        "hooks": {
            event: [
                {
                    "matcher": matcher,
                    "hooks": [{"type": "command", "command": command, "timeout": timeout}],
                }
            ]
        }
    }
