"""What the Node runners share."""

import json
import os
import re
from collections.abc import Sequence

from heal_check import system, text
from heal_check.model import ids
from heal_check.model.ids import TestId
from heal_check.runners import RUNNERS, serving
from heal_check.runners.protocol import PROBES, Found, Injection

_MAX_PATTERN = 20_000
_IMPORTS = ("vitest", "@playwright/test", "@jest/globals", "node:test", "bun:test")
"""A test file that imports one of these belongs to that runner."""


def preload(injection: Injection, script_pattern: str, probe: str, variable: str = "") -> None:
    """Start a probe in each Node process whose script has a path that the pattern matches.

    With a `variable`, only in those that have it set.
    """
    path = json.dumps(f"{PROBES}/node/preload.cjs", ensure_ascii=False)
    injection.append("NODE_OPTIONS", f"--require {path}", " ")
    with open(f"{injection.folder}/node-probes", "a", encoding="utf-8") as file:
        file.write(f"{probe}\t{script_pattern}\t{variable}\n")


def name_option(option: str, tests: Sequence[TestId], start: str, end: str = "$") -> list[str]:
    """The option that filters by name, unless that would be too long or leave a file's tests out.

    Runners and their versions join the parts of a name with a space or with ` > `.
    """
    if not all(ids.has_name(test) for test in tests):
        return []
    names = ["(?: | > )".join(map(ids.title_pattern, ids.parts(test))) for test in tests]
    pattern = "|".join(f"{start}{name}{end}" for name in names)
    if len(pattern) > _MAX_PATTERN:
        return []
    return [f"{option}={pattern}"]


def with_seed(options: Sequence[str], option: str, printed: str, output: str) -> list[str]:
    """The options, and the seed that a shuffled run printed. The pattern `printed` captures it."""
    seed = re.search(printed, text.plain(output))
    if seed is None or any(word.partition("=")[0] == option for word in options):
        return list(options)
    return [*options, f"{option}={seed[1]}"]


def imported_runners(root: str, place: str) -> list[str]:
    source = text.decode(system.read_file(f"{root}/{place}") or b"")
    return [name for name in _IMPORTS if f"{name}'" in source or f'{name}"' in source]


def folders_above(root: str, place: str) -> list[str]:
    """The nearest first, up to the top of the repository."""
    folders = [os.path.dirname(f"{root}/{place}")]
    while folders[-1] != root and folders[-1].startswith(root):
        folders.append(os.path.dirname(folders[-1]))
    return folders


def package_of(root: str, place: str) -> str:
    """The nearest folder with a package.json, or else the top of the repository."""
    folders = folders_above(root, place)
    return next((top for top in folders if os.path.exists(f"{top}/package.json")), root)


def locate(root: str, place: str, program: str) -> Found | None:
    """A runner's program, and the nearest package above a test file that uses it."""
    imported = imported_runners(root, place)
    if imported and not any(program in name for name in imported):
        return None
    folders = folders_above(root, place)
    candidates = (f"{folder}/node_modules/.bin/{program}" for folder in folders)
    path = next(filter(os.path.exists, candidates), None)
    if path is None:
        return None
    for folder in folders:
        used = _runners_of(folder, place)
        if program in used or (imported and os.path.exists(f"{folder}/package.json")):
            return Found([path], folder)
        if used:
            return None
    return None


def declared_runner(root: str, place: str) -> str | None:
    """The runner that the nearest package names for a test file, installed or not."""
    return next(iter(_runners_of(package_of(root, place), place)), None)


def _runners_of(folder: str, place: str) -> list[str]:
    """The runners that a package names in its test script, else in a config, else anywhere."""
    try:
        manifest = json.loads(text.decode(system.read_file(f"{folder}/package.json") or b"{}"))
        script = str(manifest.get("scripts", {}).get("test", ""))
    except (ValueError, AttributeError):
        manifest = {}
        script = ""
    names = [name for name in serving(place) if RUNNERS[name].script]
    starts = tuple(start for name in names for start in RUNNERS[name].configs)
    configs = " ".join(file for file in system.list_folder(folder) if file.startswith(starts))
    for evidence in (script, configs, str(manifest)):
        found = [name for name in names if name in evidence]
        if found:
            return found
    return []
