"""Languages. Each is a package with three modules that others use, imported only when needed.

- `normal`: `normal_form(path, source)`, equal for sources that differ only cosmetically.
- `scan`: the `Scanner` protocol.
- `edit`: the `Editor` protocol.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

PACKAGES = {
    "heal_check.languages.python": (".py",),
    "heal_check.languages.javascript": (
        ".js",
        ".jsx",
        ".mjs",
        ".cjs",
        ".ts",
        ".tsx",
        ".mts",
        ".cts",
    ),
    "heal_check.languages.go": (".go",),
}
PYTEST_CONFIGS = (
    "pytest.toml",
    ".pytest.toml",
    "pytest.ini",
    ".pytest.ini",
    "pyproject.toml",
    "tox.ini",
    "setup.cfg",
)
RUNNER_CONFIGS = {
    "heal_check.languages.python": PYTEST_CONFIGS,
    "heal_check.languages.javascript": (
        "package.json",
        "jest.config.json",
        ".mocharc.json",
        ".mocharc.yml",
        ".mocharc.yaml",
    ),
    "heal_check.languages.go": ("Makefile", "GNUmakefile"),
}


class Unparsed(Exception):
    """A file is not valid in its language, or uses syntax newer than the parser."""

    def __init__(self, reason: str, line: int = 1) -> None:
        super().__init__(reason)
        self.line = line


def package_of(path: str) -> str | None:
    """The language of a source file."""
    suffix = os.path.splitext(path)[1]
    return next((package for package, suffixes in PACKAGES.items() if suffix in suffixes), None)


def configured_by(path: str) -> str | None:
    """The language whose test runners may read a file that is not source."""
    name = path.rpartition("/")[2]
    return next((package for package, names in RUNNER_CONFIGS.items() if name in names), None)


def part(package: str, module: str) -> Any:
    __import__(f"{package}.{module}")
    return sys.modules[f"{package}.{module}"]


def looks_like_tests(path: str) -> bool:
    """A cheap test that is true of every test, test helper and runner config file that follows any convention."""
    lowered = path.lower()
    return any(word in lowered for word in ("test", "spec", "e2e", ".config.", ".cy.", ".mocharc"))
