"""The tests that the JavaScript runners' configs drop."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from heal_check.languages.files import Files, ancestors, folder_of, name_of
from heal_check.languages.javascript import configs, ownership
from heal_check.languages.javascript.configs import IGNORE, INCLUDE, NOT_TITLE, SCRIPT, TITLE, Unit
from heal_check.model.source import Mark

_CONFIG = (
    r"(?:jest|vitest|vite|playwright)(?:\.\w+)?\.config(?:\.\w+)?\.(?:[cm]?[jt]s|json)"
    r"|\.mocharc\.\w+|package\.json"
)
_MAY_NAME_FILES = (
    rb"testMatch|testRegex|\binclude(?:Source)?\b|projects|workspace\b|mergeConfig|\.\.\.\w"
    rb"""|preset["']?: *["'](?!ts-jest)|from ["']\.|require\(["']\."""
)


class _Configured(NamedTuple):
    """The units that are configured nearest to a test file."""

    folder: str
    units: list[tuple[str, Unit]]
    """Each with its file."""


def is_config(path: str) -> bool:
    return re.fullmatch(_CONFIG, name_of(path)) is not None


def units(file: str, files: Files) -> list[Unit]:
    return files.once(("js units", file), lambda: configs.read(name_of(file), files.peek(file)))


def selects_by_title(unit: Unit) -> bool:
    return any(key in unit for key in (*TITLE, *NOT_TITLE))


def may_name_files(path: str, files: Files) -> bool:
    """Whether a config above a file may say which files are tests, in place of the defaults."""
    listed = [file for folder in ancestors(path) for file in files.folder(folder[:-1])]
    return any(re.search(_MAY_NAME_FILES, files.peek(file)) for file in listed if is_config(file))


def marks(path: str, names: Sequence[str], files: Files) -> list[Mark]:
    """A test is dropped only if every unit that is nearest to it, and may own it, drops it."""
    if not _nearest(path, ownership.ANY, files).units:
        return []
    runners = files.once(("js runners", path), lambda: ownership.runners_of(files.peek(path)))
    nearest = _nearest(path, runners, files)
    found = []
    causes = []
    for file, unit in nearest.units:
        retries = unit.get("retry") or unit.get("retries")
        if retries:
            found.append(Mark("retry", 0, f"retries in {file}", None, str(retries)))
        key = _key_against(unit, "/" + path.removeprefix(nearest.folder), " ".join(names))
        if key:
            causes.append(f"{key} in {file}")
    if causes and len(causes) == len(nearest.units):
        found.append(Mark("config", 0, causes[0]))
    return found


def _nearest(path: str, runners: tuple[str, ...], files: Files) -> _Configured:
    def find() -> _Configured:
        for folder in ancestors(path):
            found = _units_in(folder, runners, files)
            if found:
                return _Configured(folder, found)
        return _Configured("", [])

    return files.once(("js settings", folder_of(path), runners), find)


def _units_in(folder: str, runners: Sequence[str], files: Files) -> list[tuple[str, Unit]]:
    script: Unit = {}
    found = []
    for file in files.folder(folder[:-1]):
        if not is_config(file) or not ownership.is_for(file, runners):
            continue
        for unit in units(file, files) or _unread(file):
            if SCRIPT in unit:
                script = unit
            else:
                found.append((file, unit))
    has_options = len(script) > 1
    has_only_side_configs = found and all(ownership.is_side_config(f, files) for f, _ in found)
    if has_only_side_configs or (has_options and not found):
        found.append((f"{folder}package.json", {}))  # The runner's defaults.
    return [(file, unit | script) for file, unit in found]


def _unread(file: str) -> list[Unit]:
    """A runner's own config with no literal settings, as an imported one, may run any test."""
    if name_of(file).startswith(("vite.", "package.json")):
        return []
    return [{}]


def _key_against(unit: Unit, path: str, title: str) -> str | None:
    """The key by which a unit drops a test."""
    excluding = dict.fromkeys(IGNORE, path) | dict.fromkeys(NOT_TITLE, title)
    including = dict.fromkeys(INCLUDE, path)
    if unit.get("invert"):
        excluding |= dict.fromkeys(TITLE, title)
    else:
        including |= dict.fromkeys(TITLE, title)
    for key, subject in excluding.items():
        if any(_matches(pattern, subject) for pattern in unit.get(key, ())):
            return key
    for key, subject in including.items():
        if {_matches(pattern, subject) for pattern in unit.get(key, ())} == {False}:
            return key
    return None


def _matches(pattern: str | None, subject: str) -> bool | None:
    """None where the pattern is not known, or not one that Python can read."""
    if pattern is None:
        return None
    try:
        return re.search(pattern, subject) is not None
    except (re.error, RecursionError, OverflowError):
        return None
