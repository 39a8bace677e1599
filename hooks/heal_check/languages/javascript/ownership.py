"""Which of the runner configs near a test file have a say about it."""

from __future__ import annotations

import re
from collections.abc import Sequence

from heal_check.languages.files import Files

_GLOBAL_RUNNERS = ("jest", "vitest", "mocha")
ANY = (*_GLOBAL_RUNNERS, "playwright")
_IMPORTS = {
    rb"node:test|bun:test|ava|uvu|tape?": (),
    rb"@playwright/[\w-]+|playwright/test": ("playwright",),
    rb"vitest": ("vitest",),
    rb"@jest/globals": ("jest",),
}
_IMPORT = rb"""(?:import|const)\s([^;'"]{0,2000}?)(?:from|= *require\() *['"](?:%s)['"]"""
_OWN_TEST = rb"(?m)^\s*(?:import|const|let|var)\s[^;'\"(=]{0,2000}\b(?:test|it)\b"


def runners_of(source: bytes) -> tuple[str, ...]:
    """Those that may run a file. Playwright has no globals, but its `test` often comes through a file of fixtures."""
    for modules, runners in _IMPORTS.items():
        if any(
            re.search(rb"\b(?:test|it|describe)\b", names)
            for names in re.findall(_IMPORT % modules, source)
        ):
            return runners
    return ANY if re.search(_OWN_TEST, source) or b"playwright" in source else _GLOBAL_RUNNERS


def is_for(config: str, runners: Sequence[str]) -> bool:
    name = config.rpartition("/")[2]
    if name == "package.json":
        return bool(runners)
    return any(name.lstrip(".").startswith(runner.replace("vitest", "vite")) for runner in runners)


def is_side_config(config: str, project: Files) -> bool:
    """One such as `vitest.evals.config.ts`, which no runner finds by itself, and no test script names."""
    folder, slash, name = config.rpartition("/")
    if re.fullmatch(r"\w+\.config\.\w+|\.mocharc\.\w+|package\.json", name):
        return False
    script = rb'"test[^"]*"\s*:\s*"[^"]*%s' % re.escape(name.encode())
    return not re.search(script, project.peek(f"{folder}{slash}package.json"))
