"""Reads unittest's command line, suites and tests."""

from __future__ import annotations

import os
import sys
from typing import Any, Iterator
from unittest import suite

from heal_check_watch import Watcher


def flat(tests: Any) -> Iterator[Any]:
    if isinstance(tests, suite.BaseTestSuite):
        for each in tests:
            yield from flat(each)
    else:
        yield tests


def command() -> tuple[str, list[str]]:
    """Which runner this is, and its arguments."""
    args = sys.argv[1:]
    if args[:1] == ["discover"]:
        rest = args[1:]
        # A start folder, a pattern and a top folder may be given in that order, without options.
        named = []
        for option in ("-s", "-p", "-t"):
            if rest and not rest[0].startswith("-"):
                named += [option, rest.pop(0)]
        return "unittest discover", named + rest
    if args[:1] == ["test"] and "django" in sys.modules:
        return "django", args[1:]
    return "unittest", args


def is_marked_to_skip(test: Any) -> bool:
    method = getattr(test, getattr(test, "_testMethodName", ""), None)
    return any(getattr(each, "__unittest_skip__", False) for each in (type(test), method))


def packages_of(file: str) -> list[str]:
    """A module's file, and those of the packages that it may lie in."""
    files = [file]
    while "/" in file:
        file = os.path.dirname(file)
        files.append(f"{file}/__init__.py")
    return list(filter(None, files))


class Ids:
    def __init__(self, watcher: Watcher) -> None:
        self._watcher = watcher

    def file(self, module: str) -> str | None:
        """Also of a module that failed to import."""
        loaded = getattr(sys.modules.get(module), "__file__", None)
        if loaded:
            return self._watcher.relative(loaded)
        ending = "/" + module.replace(".", "/") + ".py"
        paths = [(folder or ".") + ending for folder in sys.path]
        if "." not in module:  # Given a dotted name, unittest names only the part that failed.
            paths += [f"{self._watcher.root}/{file}" for file in self._watcher.modules]
        found = [path for path in paths if path.endswith(ending) and os.path.isfile(path)]
        return next(map(self._watcher.relative, found), None)

    def of(self, test: Any) -> str:
        """The empty string for what is no test of the project's."""
        kind = type(test)
        if kind.__name__ in ("_FailedTest", "ModuleSkipped"):
            return self.file(test._testMethodName) or ""
        if kind.__name__ == "_ErrorHolder":  # It is described as in `setUpClass (module.Class)`.
            return self._of_name(test.description.partition("(")[2].rstrip(")"))
        file = self.file(kind.__module__)
        if file is None or not hasattr(test, "_testMethodName"):
            return ""
        return "::".join([file, *kind.__qualname__.split("."), test._testMethodName])

    def _of_name(self, name: str) -> str:
        if name in sys.modules:
            return self.file(name) or ""
        module, _, title = name.rpartition(".")
        file = self.file(module)
        if file is None:
            return ""
        return f"{file}::{title}"
