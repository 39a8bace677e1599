"""Puts the hook into each agent's settings, and takes it out again. All else in them stays."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from heal_check import system
from heal_check.agents import adapters
from heal_check.agents.protocol import setting
from heal_check.agents.registry import AGENTS
from heal_check.context import Context
from heal_check.errors import UsageError
from heal_check.git.repo import Repo
from heal_check.install import edits, json_text, locating
from heal_check.install.edits import Edit

if TYPE_CHECKING:
    from heal_check.agents.protocol import Json, Read


def command(name: str) -> str:
    """It exits 0 whatever happens, since some agents take any failure for a denial."""
    # It runs before every command. At the top of the project git need not be asked for the way,
    # and reading the launcher into this shell saves starting another.
    elsewhere = f'{locating.FIND} && "$h" "$@"'
    script = f"if [ -x .heal/heal ]; then (. .heal/heal); else {elsewhere}; fi 2>/dev/null"
    if adapters.load(name).reply(None) is not None:
        script += " || echo {}"
    return f"sh -c '{script}; exit 0' heal agent-hook {name}"


def detect(context: Context) -> list[str]:
    """The agents that the project shows signs of, and the one that is asking."""
    return [
        name
        for name in AGENTS
        if name == context.agent
        or any(os.path.exists(f"{context.root}/{sign}") for sign in adapters.load(name).SIGNS)
    ]


def reader(repo: Repo) -> Read:
    def read(file: str) -> Json:
        try:
            path = os.path.join(repo.root, os.path.expanduser(file))
            return json_text.load(file, system.read_file(path))
        except (UsageError, OSError):
            return {}

    return read


def installed(repo: Repo, name: str) -> dict[str, str]:
    """heal's command for each event that calls it."""
    return {str(place[1]): found for place, found in _our_hooks(_load(repo, name))}


def is_current(repo: Repo, name: str) -> bool:
    wanted = adapters.load(name).hooks(command(name))["hooks"]
    return installed(repo, name) == dict.fromkeys(wanted, command(name))


def plan(repo: Repo, name: str) -> list[Edit]:
    if is_current(repo, name):
        return []
    file = adapters.load(name).SETTINGS
    document = json_text.Document(_without_ours(file, repo.read(file)))
    settings = json_text.load(file, document.data())
    for key, value in adapters.load(name).hooks(command(name)).items():
        if key not in settings:
            document.set([key], value)
        elif key == "hooks":
            _add_events(document, settings["hooks"], value)
    return [Edit(f"{repo.root}/{file}", document.data(), f"the hooks for {name}")]


def plan_removal(repo: Repo, name: str) -> list[Edit]:
    file = adapters.load(name).SETTINGS
    data = repo.read(file) or b""
    if b"agent-hook" not in data or not installed(repo, name):
        return []
    rest = _without_ours(file, data)
    is_empty = re.fullmatch(rb'\s*\{\s*(?:"version": 1\s*)?}\s*', rest)
    left = None if is_empty else rest
    return [edits.restored(repo, f"{repo.root}/{file}", left, "no longer calls heal")]


def _add_events(document: json_text.Document, present: Json, wanted: Json) -> None:
    for event, entries in wanted.items():
        if event not in present:
            document.set(["hooks", event], entries)
            continue
        for entry in entries:
            document.append(["hooks", event], entry)


def _our_hooks(settings: Json) -> Iterator[tuple[list[str | int], str]]:
    """The place and command of each of heal's hooks, in the flat layout or the nested one."""
    for event, entries in settings.get("hooks", {}).items():
        if not isinstance(entries, list):  # Some agents keep a switch among the events.
            continue
        for index, entry in enumerate(entries):
            if found := _our_command(entry):
                yield ["hooks", event, index], found
            inner = setting(entry, "hooks")
            if not isinstance(inner, list):
                continue
            for position, hook in enumerate(inner):
                if found := _our_command(hook):
                    yield ["hooks", event, index, "hooks", position], found


def _our_command(hook: Any) -> str | None:
    if not isinstance(hook, dict):
        return None
    found = str(hook.get("command") or hook.get("bash"))
    if re.search(r"\bheal(?:_check)?\b.* agent-hook ", found):
        return found
    return None


def _without_ours(file: str, data: bytes | None) -> bytes:
    document = json_text.Document(data)
    while True:
        settings = json_text.load(file, document.data())
        place, _ = next(_our_hooks(settings), ([], ""))
        if not place:
            return document.data()
        document.remove(_with_emptied_holders(settings, place))


def _with_emptied_holders(settings: Json, place: list[str | int]) -> list[str | int]:
    """The outermost value that holds nothing but the hook at this place."""
    holders: list[Any] = [settings]
    for key in place[:-1]:
        holders.append(holders[-1][key])
    size = len(place)
    # An entry's matcher means nothing without its hooks.
    while size > 1 and (len(holders[size - 1]) == 1 or place[size - 1] == "hooks"):
        size -= 1
    return place[:size]


def _load(repo: Repo, name: str) -> Json:
    file = adapters.load(name).SETTINGS
    settings = json_text.load(file, repo.read(file))
    hooks = settings.get("hooks", {})
    events = adapters.load(name).hooks("")["hooks"]
    if isinstance(hooks, dict) and all(isinstance(hooks.get(each, []), list) for each in events):
        return settings
    raise UsageError(f'In {file}, "hooks" must map events to lists. Fix it, then try again.')
