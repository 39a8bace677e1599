"""Reads an agent's payload, and answers it.

It is called for every command, so whatever decides "no opinion" imports next to nothing.
"""

from __future__ import annotations

import json
import os

from heal_check.agents import adapters, screening

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heal_check.agents.protocol import Agent, Answer, Event, Json


def respond(name: str, data: bytes) -> Json | None:
    agent = adapters.load(name)
    answer = None
    try:
        payload = json.loads(data.decode("utf-8-sig", "replace"))
        if "cursor_version" in payload:  # Cursor also runs the hooks of other agents.
            name = "cursor"
            agent = adapters.load(name)
        event = agent.read(payload)
        if event:
            answer = _answer(name, agent, event)
    except Exception:  # A guard that breaks must not lock anyone out.
        pass
    return agent.reply(answer)


def _answer(name: str, agent: Agent, event: Event) -> Answer | None:
    if event.kind not in ("command", "edit", "ran"):
        from heal_check.agents import turns

        return turns.follow(agent, event)
    if not _may_concern(event):
        return None
    from heal_check.agents.guard import Guard

    return Guard(name, agent, event).answer()


def _may_concern(event: Event) -> bool:
    if event.kind != "edit":
        return ".heal" in event.cwd or screening.may_concern(event.command, event.cwd)
    paths = [os.path.join(event.cwd, path) for path in event.paths]
    return any(".heal" in path or ".heal" in os.path.realpath(path) for path in paths)
