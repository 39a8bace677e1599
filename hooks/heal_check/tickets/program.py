"""Calls a tracker's program. A ticket's text travels as data, never through a shell."""

import json
import subprocess
from collections.abc import Sequence
from typing import Any

from heal_check import text
from heal_check.credentials import hide_credentials
from heal_check.errors import Unreachable
from heal_check.tickets.ticket import Settings

_PATIENCE = 30


class Issues:
    """The `issue` command of `gh` or `glab`, aimed at the configured repository."""

    def __init__(self, program: str, settings: Settings, root: str) -> None:
        self._program = program
        self._settings = settings
        self._root = root

    def call(self, *arguments: str, data: str = "") -> str:
        command = [self._program, "issue", *arguments]
        if "repo" in self._settings:
            command += ["--repo", self._settings["repo"]]
        return call(command, self._root, data)


def call(command: Sequence[str], root: str, data: str = "") -> str:
    try:
        done = subprocess.run(
            command,
            cwd=root,
            input=data.encode(errors="replace"),
            capture_output=True,
            timeout=_PATIENCE,
        )
    except subprocess.TimeoutExpired:
        raise Unreachable(f"{command[0]} gave no answer in {_PATIENCE} s") from None
    except OSError as error:
        raise Unreachable(f"cannot run {command[0]}: {error.strerror}") from None
    if done.returncode:
        raise Unreachable(
            f"{command[0]} failed: {text.line(hide_credentials(text.decode(done.stderr)))}"
        )
    return text.decode(done.stdout)


def address(output: str) -> str:
    """The last web address that a program printed, or else its last line."""
    links = [word for word in output.split() if word.startswith(("https://", "http://"))]
    if links:
        return text.line(links[-1])
    return text.line(output.strip().rpartition("\n")[2])


def find(output: str, key: str, field: str) -> str:
    """The address of the issue that has the key in its title, in a JSON listing."""
    try:
        issues: list[dict[str, Any]] = json.loads(output or "[]")
        return next((str(issue[field]) for issue in issues if key in issue["title"]), "")
    except (ValueError, KeyError, TypeError):
        raise Unreachable(
            "the tracker's list of issues is not the JSON that heal expects"
        ) from None
