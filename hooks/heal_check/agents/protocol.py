"""What heal asks of an agent's adapter, and the terms in which the two talk.

The hook loads this for every command, so it imports `typing` for the type checker alone.
"""

from __future__ import annotations

import json
import os
import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any, Literal, Protocol

    Json = dict[str, Any]
    Read = Callable[[str], Json]
    """Gives the content of one of the project's settings files, or nothing if it is unreadable."""

    EventKind = Literal["start", "prompt", "command", "edit", "ran", "said", "stop"]
    AnswerKind = Literal["deny", "ask", "rewrite", "note", "send back"]
    """None of them grants permission."""

    class Agent(Protocol):
        SETTINGS: str
        """The project's file that holds its hooks."""
        SIGNS: Sequence[str]
        """Paths which show that a project uses it."""
        NOTE: str
        """What a person has to do before it loads the hooks."""
        RUNS_GIT_HOOKS: bool
        REWRITES: bool
        """Whether it takes a rewritten command, and judges that by the user's permission rules."""
        EXPORTS_FILE: str
        """The variable that names a file of exports for its shell, at the start of a session."""
        PROJECT_FOLDER: str
        """The variable that tells a hook in which project the session began."""
        PERMISSIONS: str
        """Where a person writes permission rules. Empty if no rule can be narrow enough."""

        def hooks(self, command: str) -> Json:
            """The settings under which it calls this shell command."""

        def sample(self, command: str, cwd: str) -> Json:
            """The payload that it sends before it runs a shell command."""

        def read(self, payload: Json) -> Event | None:
            """What a payload says, or None for one that is of no interest."""

        def reply(self, answer: Answer | None) -> Json | None:
            """An answer in its format, where None is no opinion. With None, nothing is printed."""

        def guide(self, read: Read, exists: Callable[[str], bool]) -> str | None:
            """The file of instructions that it reads in this project, if that is not AGENTS.md."""

        def rule(self, prefix: str) -> str:
            """The permission rule that allows the commands which start with these words."""

        def allowed(self, read: Read) -> list[str]:
            """How the commands start that the project's permission rules allow."""

        def switched_off(self, read: Read) -> str | None:
            """The setting that keeps its hooks from running, if there is one."""


class Event:
    """One call of the hook."""

    def __init__(self, kind: EventKind, cwd: str, session: str) -> None:
        self.kind = kind
        self.cwd = cwd
        self.session = session
        self.command = ""
        """The shell command that it is about to run, or has run."""
        self.arguments: Json = {}
        """All that the shell tool was given."""
        self.paths: list[str] = []
        """The files that it is about to edit."""
        self.last_words: Callable[[], str | None] = lambda: None
        """Gives its last message, which may take reading a file. None if that is unknown."""
        self.was_sent_back = False
        """It is ending a turn that a hook has already made it go on with."""


class Answer:
    def __init__(self, kind: AnswerKind, text: str, arguments: Json | None = None) -> None:
        self.kind = kind
        self.text = text
        self.arguments = arguments or {}
        """For a rewrite, what the shell tool is to be given."""


# Agents load each other's settings and rename their tools, so a name counts whoever sends it.
_SHELL_TOOLS = ("bash", "monitor", "shell", "run_shell_command")
_EDIT_TOOLS = (
    *("apply_patch", "create", "delete", "edit", "multiedit", "notebookedit", "replace"),
    *("str_replace_editor", "strreplace", "write", "write_file"),
)


def tool_event(tool: object, arguments: Json | str | None, cwd: str, session: str) -> Event | None:
    """The event for a tool that is about to be used, if it runs a command or edits files."""
    given = _as_object(arguments or {})
    cwd = os.path.join(cwd, given.get("dir_path") or given.get("working_directory") or "")
    name = str(tool).lower()
    if name in _SHELL_TOOLS and isinstance(given.get("command"), str):
        event = Event("command", cwd, session)
        event.command = given["command"]
        event.arguments = given
        return event
    if name in _EDIT_TOOLS and given.get("command") != "view":
        event = Event("edit", cwd, session)
        event.paths = _edited_paths(given)
        return event
    return None


def after_use(event: Event | None) -> Event | None:
    """The same event, for a command that has run."""
    if event is None or event.kind != "command":
        return None
    event.kind = "ran"
    return event


def nested(command: str, timeout: int, matchers: dict[str, str]) -> Json:
    """The layout of settings that several agents share. An empty matcher matches everything."""
    events = {}
    for event, matcher in matchers.items():
        entry: Json = {"matcher": matcher} if matcher else {}
        entry["hooks"] = [{"type": "command", "command": command, "timeout": timeout}]
        events[event] = [entry]
    return {"hooks": events}


def setting(settings: object, *keys: str) -> object:
    """A value deep in an agent's settings, or None where they have another shape."""
    for key in keys:
        if not isinstance(settings, dict):
            return None
        settings = settings.get(key)
    return settings


def prefixes(rules: object, pattern: str) -> list[str]:
    """The first group of each permission rule that matches a pattern."""
    if not isinstance(rules, list):
        return []
    matches = (re.fullmatch(pattern, str(rule)) for rule in rules)
    return [match[1].strip() for match in matches if match]


def _as_object(arguments: Json | str) -> Json:
    """Arguments may come as JSON in a string, and a patch as bare text."""
    if not isinstance(arguments, str):
        return arguments
    if arguments.lstrip().startswith("{"):
        return dict(json.loads(arguments))
    return {"command": arguments}


def _edited_paths(given: Json) -> list[str]:
    keys = ("file_path", "path", "notebook_path", "target_file")
    paths = [str(given[key]) for key in keys if key in given]
    patch = "".join(str(given.get(key, "")) for key in ("command", "input", "patch"))
    if "*** " in patch:
        paths += re.findall(r"(?m)^\*\*\* (?:\w+ File|Move to): (.+)", patch)
    return paths


# What an adapter takes for a part of the protocol that its agent does not have.


def no_guide(read: Read, exists: Callable[[str], bool]) -> str | None:
    return None


def no_rule(prefix: str) -> str:
    return ""


def none_allowed(read: Read) -> list[str]:
    return []


def no_switch(read: Read) -> str | None:
    return None
