"""Which of the runner configs near a test file have a say about it."""

import re
from collections.abc import Sequence

from heal_check.languages.files import Files, ancestors, name_of

_WITH_GLOBALS = ("jest", "vitest", "mocha")
ANY = (*_WITH_GLOBALS, "playwright")
_RUNNERS_BY_IMPORT = {
    rb"node:test|bun:test|ava|uvu|tape?": (),
    rb"@playwright/[\w-]+|playwright/test": ("playwright",),
    rb"vitest": ("vitest",),
    rb"@jest/globals": ("jest",),
}
_IMPORT = rb"""(?:import|const)\s([^;'"]{0,2000}?)(?:from|= *require\() *['"](?:%s)['"]"""
_OWN_TEST = rb"(?m)^\s*(?:import|const|let|var)\s[^;'\"(=]{0,2000}\b(?:test|it)\b"
_RUNNER_WORDS = (
    rb"\b(jest|vitest|mocha|playwright|cypress|jasmine|karma|ava|tap|uvu|bun)\b|( --test\b)"
)


def runners_of(source: bytes) -> tuple[str, ...]:
    """The runners that may run a file."""
    for modules, runners in _RUNNERS_BY_IMPORT.items():
        imported = b" ".join(re.findall(_IMPORT % modules, source))
        if re.search(rb"\b(?:test|it|describe)\b", imported):
            return runners
    # Playwright has no globals, but its `test` often comes through a file of fixtures.
    if re.search(_OWN_TEST, source) or b"playwright" in source:
        return ANY
    return _WITH_GLOBALS


def installed_runners(path: str, files: Files) -> set[str]:
    """The runners that the `package.json` files above a test file mention."""
    manifests = b"\n".join(files.peek(f"{folder}package.json") for folder in ancestors(path))
    return {match[0].decode() for match in re.finditer(_RUNNER_WORDS, manifests)}


def is_for(config: str, runners: Sequence[str]) -> bool:
    name = name_of(config).lstrip(".")
    if name == "package.json":
        return bool(runners)
    # Vitest also reads Vite's config.
    return any(name.startswith(runner.replace("vitest", "vite")) for runner in runners)


def is_side_config(config: str, files: Files) -> bool:
    """One such as `vitest.evals.config.ts`, which no runner finds and no test script names."""
    name = name_of(config)
    if re.fullmatch(r"\w+\.config\.\w+|\.mocharc\.\w+|package\.json", name):
        return False
    manifest = files.peek(config.removesuffix(name) + "package.json")
    return not re.search(rb'"test[^"]*"\s*:\s*"[^"]*%s' % re.escape(name.encode()), manifest)
