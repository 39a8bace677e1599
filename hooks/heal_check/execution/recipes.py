"""The commands that run chosen tests.

A test is started as the log says that it was, else by `test_command`, else by a runner that is
detected.
"""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from heal_check import system, text
from heal_check.context import Context
from heal_check.errors import Unreachable
from heal_check.model import ids
from heal_check.model.entries import Entry
from heal_check.model.ids import TestId
from heal_check.redact import HIDDEN
from heal_check.runners import RUNNERS, runner, serving
from heal_check.runners.protocol import respelled, without

_PLACEHOLDER = r"""(['"]?)\{(test|file|name|pattern|junit)\}\1"""


class Recipe(NamedTuple):
    command: list[str]
    cwd: str
    configured: bool = False
    """It is the user's `test_command`, which may hide the runner from the probes."""
    junit: str | None = None
    launcher: int = 0
    """How many of the command's words start the runner, if it is started directly."""
    tests: Sequence[TestId] = ()
    whole: bool = False
    """It is a logged command from which no test can be picked, so all of it runs."""


class _Start(NamedTuple):
    """How a runner is started. Tests that share one can run in one command."""

    runner: str
    words: tuple[str, ...]
    cwd: str
    runner_cwd: str | None
    """Where the runner itself starts. None if `words` are a script that takes no selection."""
    options: tuple[str, ...] = ()


class Recipes:
    def __init__(
        self, context: Context, like: Entry | None, folder: str, *, allow_whole: bool = False
    ) -> None:
        """`like` is a logged run to imitate, and `folder` is this run's own.

        With `allow_whole`, the logged command runs as it is where there is no other way.
        """
        self._context = context
        self._like = like or Entry()
        self._logged = _logged_start(context, self._like)
        self._folder = folder
        self._allow_whole = allow_whole
        self._files: dict[str, str] = {}
        self._detected: dict[str, _Start | None] = {}

    def for_tests(self, tests: Sequence[TestId], *, shuffled: bool = True) -> list[Recipe]:
        """As few commands as will run these tests. Raises Unreachable.

        Unless they are to be `shuffled` as the logged run was, its options for that are dropped.
        """
        groups: dict[_Start | TestId, list[TestId]] = {}
        single: dict[TestId, Recipe] = {}
        for test in tests:
            way = self._way(test)
            if isinstance(way, Recipe):
                single[test] = way
                groups[test] = [test]
            else:
                start = way if shuffled else _unshuffled(way)
                groups.setdefault(start, []).append(test)
        return [
            self._recipe(key, group) if isinstance(key, _Start) else single[key]
            for key, group in groups.items()
        ]

    def to_type(self, tests: Sequence[TestId], *, shuffled: bool = True) -> str:
        """A command line with which a person can run these tests in this order, with no probe."""
        commands = []
        for recipe in self.for_tests(tests, shuffled=shuffled):
            words = recipe.command
            cwd = recipe.cwd
            start = self._direct_start(recipe.tests[-1])
            if start and not shuffled:
                start = _unshuffled(start)
            if start and start.runner_cwd:
                paths = self._paths(recipe.tests, start.runner_cwd)
                selection = runner(start.runner).in_order(recipe.tests, paths, start.options)
                words = [*start.words, *selection]
                cwd = start.cwd
            line = text.shell(words)
            if cwd != self._context.cwd:
                line = f"(cd {text.shell([self._context.shown(cwd)])} && {line})"
            commands.append(line)
        return "; ".join(commands)

    def _direct_start(self, test: TestId) -> _Start | None:
        way = self._way(test)
        if isinstance(way, Recipe):
            return None
        return way if way.runner_cwd else self._detect(test)

    def _way(self, test: TestId) -> _Start | Recipe:
        """How to start a runner that can take other tests too, or else this test's own command."""
        is_a_command = test == self._like.get("test") and self._like.get("subject") == "command"
        if not is_a_command:
            if self._logged and self._is_like_the_logged(test):
                return self._logged
            if way := self._configured(test) or self._detect(test):
                return way
        if way := self._whole(test, is_a_command=is_a_command):
            return way
        raise Unreachable(
            f"heal does not know how to run {text.name(test)}. Run it once with "
            f"`{self._context.heal} run -- ...`, or set test_command in heal.toml, as in "
            'test_command = "make test TEST={test}".'
        )

    def _recipe(self, start: _Start, tests: list[TestId]) -> Recipe:
        if start.runner_cwd is None:
            # The settings of make or npm must not be lost, so the probe narrows the run.
            return Recipe(list(start.words), start.cwd, tests=tests)
        selection = runner(start.runner).select(tests, self._paths(tests, start.runner_cwd))
        command = [*start.words, *selection, *start.options]
        if runner(start.runner).flags.options_first:
            command = [*start.words, *start.options, *selection]
        return Recipe(command, start.cwd, launcher=len(start.words), tests=tests)

    def _paths(self, tests: Sequence[TestId], cwd: str) -> list[str]:
        return [os.path.relpath(f"{self._context.root}/{ids.place(test)}", cwd) for test in tests]

    def _detect(self, test: TestId) -> _Start | None:
        place = ids.place(test)
        if place not in self._detected:
            self._detected[place] = _detect(self._context.root, place, self.file(test))
        return self._detected[place]

    def _whole(self, test: TestId, *, is_a_command: bool) -> Recipe | None:
        logged = _logged_command(self._context, self._like)
        report = None if is_a_command else self._like.get("junit") or self._context.config.junit
        if not self._allow_whole or logged is None or not (is_a_command or report):
            return None
        argv, cwd = logged
        junit = None
        if report:
            junit = "\n".join(os.path.join(self._context.root, each) for each in report.split("\n"))
        return Recipe(argv, cwd, junit=junit, tests=[test], whole=True)

    def _is_like_the_logged(self, test: TestId) -> bool:
        if self._logged is None:
            return False
        if ids.place(test) == ids.place(self._like.get("test") or ""):
            return True
        return self._logged.runner in serving(self.file(test))

    def file(self, test: TestId) -> str:
        """The test's file. Where a place is a package's folder, any of its test files will do."""
        place = ids.place(test)
        if place not in self._files:
            inside = system.list_folder(f"{self._context.root}/{place}")
            paths = [os.path.normpath(f"{place}/{name}") for name in inside]
            test_files = filter(self._context.project().is_test_file, paths) if paths else iter(())
            self._files[place] = next(test_files, place)
        return self._files[place]

    def _configured(self, test: TestId) -> Recipe | None:
        if not self._context.config.test_command:
            return None
        from pathspec import GitIgnoreSpec

        for glob, template in self._context.config.test_command:
            if GitIgnoreSpec.from_lines([glob]).match_file(self.file(test)):
                return self._fill_in(template, test)
        return None

    def _fill_in(self, template: str, test: TestId) -> Recipe:
        """The values travel as variables, so that no test's name is ever read by the shell."""
        name = " ".join(ids.parts(test))
        report = f"{self._folder}/junit.xml"
        assignments = [
            f"HEAL_TEST={test}",
            f"HEAL_FILE={ids.place(test)}",
            f"HEAL_NAME={name}",
            f"HEAL_JUNIT={report}",
            f"HEAL_PATTERN={ids.title_pattern(name)}",
        ]
        script = re.sub(_PLACEHOLDER, lambda match: f'"$HEAL_{match[2].upper()}"', template)
        return Recipe(
            ["env", *assignments, "/bin/sh", "-c", script],
            self._context.root,
            configured=True,
            junit=report if "{junit}" in template else None,
            tests=[test],
        )


def _unshuffled(start: _Start) -> _Start:
    flags = runner(start.runner).flags
    return start._replace(options=tuple(without(flags, start.options, flags.shuffling)))


def _logged_command(context: Context, entry: Entry) -> tuple[list[str], str] | None:
    """A logged run's words and folder, if it can be started again."""
    argv = entry.get("argv") or []
    cwd = os.path.normpath(f"{context.root}/{entry.get('folder', '.')}")
    if not argv or HIDDEN in " ".join(argv) or not os.path.isdir(cwd):
        return None
    return argv, cwd


def _logged_start(context: Context, entry: Entry) -> _Start | None:
    logged = _logged_command(context, entry)
    runtime = entry.get("runtime") or {}
    name = runtime.get("runner", "")
    if logged is None or name not in RUNNERS:
        return None
    argv, cwd = logged
    size = entry.get("launcher")
    if not size:
        return _Start(name, tuple(argv), cwd, runner_cwd=None)
    runner_cwd = os.path.normpath(f"{context.root}/{runtime['folder']}")
    options = respelled(runner(name).flags, runtime.get("options", ()))
    return _Start(name, tuple(argv[:size]), cwd, runner_cwd, tuple(options))


def _detect(root: str, place: str, file: str) -> _Start | None:
    for name in serving(file):
        if found := runner(name).detect(root, place):
            return _Start(name, tuple(found.launcher), found.cwd, runner_cwd=found.cwd)
    return None
