"""One module for each row of the registry, with that agent's settings, payloads and replies."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heal_check.agents.adapters import claude, codex, copilot, cursor, gemini
    from heal_check.agents.protocol import Agent

    # A hook loads only its own agent, by name. This line has mypy check each against the Protocol.
    _CHECKED: tuple[Agent, ...] = (claude, codex, copilot, cursor, gemini)


def load(name: str) -> Agent:
    module = f"{__name__}.{name}"
    __import__(module)  # Importing importlib would slow each command.
    agent: Agent = sys.modules[module]
    return agent
