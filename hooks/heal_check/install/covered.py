"""Which of a project's tests heal can read, and which runners run them."""

from __future__ import annotations

import os
from collections import Counter
from typing import NamedTuple

from heal_check import languages, runners
from heal_check.commit import inventory
from heal_check.context import Context
from heal_check.languages.project import Project

# Languages that tests are written in. Those in heal's registry are left out when this is read.
_OTHER_LANGUAGES = {
    ".bats": "Bats",
    ".c": "C",
    ".cc": "C++",
    ".cpp": "C++",
    ".cs": "C#",
    ".dart": "Dart",
    ".exs": "Elixir",
    ".java": "Java",
    ".kt": "Kotlin",
    ".lua": "Lua",
    ".php": "PHP",
    ".rb": "Ruby",
    ".scala": "Scala",
    ".swift": "Swift",
    ".zig": "Zig",
}


class Coverage(NamedTuple):
    files: dict[str, list[str]]
    """The test files of each runner that has a probe."""
    without_probe: list[str]
    """The test files that heal can read, but for which it found no such runner."""
    unread: dict[str, int]
    """How many test files there are in each language that heal cannot read."""
    unparsed: dict[str, str]
    """Why a test file does not parse."""


def find(context: Context, *, keep: bool = True) -> Coverage:
    """`keep` lets the scan be cached."""
    project = context.project()
    files = by_runner(context, project)
    without_probe = files.pop("", [])
    unread = Counter(
        _OTHER_LANGUAGES[os.path.splitext(path)[1]]
        for path in project.below()
        if os.path.splitext(path)[1] in _OTHER_LANGUAGES
        and languages.looks_like_tests(path)
        and languages.of(path) is None
    )
    _, errors = inventory.disabled_tests(context, project, keep=keep)
    unparsed = {path: str(error) for path, error in errors.items()}
    return Coverage(files, without_probe, dict(unread), unparsed)


def by_runner(context: Context, project: Project) -> dict[str, list[str]]:
    """The test files of each runner. Those that have none are listed under the empty name."""
    found: dict[str, list[str]] = {}
    detected: dict[tuple[str, str], str] = {}
    for path in project.test_files():
        if languages.is_support_file(path):
            continue
        # Detection reads several files, and neighbours with one ending share their runner.
        folder, name = os.path.split(path)
        key = (folder, name.partition(".")[2])
        if key not in detected:
            detected[key] = _runner(context.root, path)
        found.setdefault(detected[key], []).append(path)
    return found


def _runner(root: str, path: str) -> str:
    for name in runners.serving(path):
        if runners.runner(name).detect(root, languages.place_of(path)):
            return name
    return ""
