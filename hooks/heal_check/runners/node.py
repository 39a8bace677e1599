"""What the Node runners share."""

import json
import os

from heal_check import system, text
from heal_check.model.ids import TestId, title_pattern

SUFFIXES = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")


def name_pattern(test: TestId) -> str:
    """Matches a test's full name. Runners and their versions join its parts with a space or with ` > `."""
    return "(?: | > )".join(map(title_pattern, test.split("::")[1:])) + "$"


def locate(root: str, place: str, program: str, package: str) -> tuple[list[str], str] | None:
    """A runner's program, and the nearest package above a test file that uses it."""
    source = system.read_file(f"{root}/{place}") or b""
    imported = [
        name
        for name in ("vitest", "@playwright/test", "@jest/globals")
        if f"{name}'".encode() in source or f'{name}"'.encode() in source
    ]
    if imported and not any(package in name for name in imported):
        return None
    folders = [os.path.dirname(f"{root}/{place}")]
    while folders[-1] != root and folders[-1].startswith(root):
        folders.append(os.path.dirname(folders[-1]))
    programs = [
        path
        for folder in folders
        if os.path.exists(path := f"{folder}/node_modules/.bin/{program}")
    ]
    for folder in folders if programs else ():
        used = _runners_of(folder)
        if program in used or (imported and os.path.exists(f"{folder}/package.json")):
            return [programs[0]], folder
        if used:
            return None
    return None


def _runners_of(folder: str) -> list[str]:
    """The runners that a package names: in its test script or a config file, or else anywhere in package.json."""
    try:
        manifest = json.loads(text.decode(system.read_file(f"{folder}/package.json") or b"{}"))
        script = str(manifest.get("scripts", {}).get("test", ""))
    except (ValueError, AttributeError):
        manifest, script = {}, ""
    configs = " ".join(
        name for name in system.list_folder(folder) if ".config." in name or "mocharc" in name
    )
    for evidence in (script, configs, str(manifest)):
        if found := [
            name for name in ("vitest", "jest", "mocha", "playwright") if name in evidence
        ]:
            return found
    return []
