"""The one way to run chosen tests: these tests, in this order, on this tree, with these stores."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack

from heal_check.context import Context
from heal_check.execution.command import new_run_id, run_folder, start_of
from heal_check.execution.databases import Isolation
from heal_check.execution.recipes import Recipe, Recipes
from heal_check.execution.results import CommandResult, Doubt, NoResult, Results
from heal_check.execution.scratch import builds, foreign_code
from heal_check.execution.scratch.folder import Overrides, Scratch
from heal_check.execution.single_run import Request, SingleRun
from heal_check.model import ids
from heal_check.model.entries import Entry
from heal_check.model.ids import TestId

_Gist = tuple[str, str]
"""A test's result and its signature."""


class Executor:
    """Use it in a `with` block. Its runs share one run folder and one scratch folder."""

    def __init__(
        self,
        context: Context,
        like: Entry | None = None,
        tick: Callable[[], object] | None = None,
        *,
        allow_whole: bool = False,
    ) -> None:
        """`like` is a logged run whose command and options are imitated.

        `tick` is called many times a second while tests run. With `allow_whole`, a test that cannot
        be picked out of the logged command is run with all the rest of it.
        """
        self._context = context
        self._like = like or Entry()
        self._tick = tick
        self._allow_whole = allow_whole
        self.run_id = new_run_id()
        self._cleanup = ExitStack()
        self._scratch: Scratch | None = None
        self._builds = builds.Builds(context, tick)
        self._follows_the_folder: bool | None = None
        self._on_this_code: tuple[Request, _Gist | None] | None = None
        """The first run in the scratch folder of the working tree's own code, and its result."""

    def __enter__(self) -> Executor:
        self._folder = self._cleanup.enter_context(run_folder(self._context, self.run_id))
        self._recipes = Recipes(
            self._context, self._like, self._folder, allow_whole=self._allow_whole
        )
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def recipe(self, test: TestId) -> Recipe:
        """The command that runs a test in the working tree."""
        return self._recipes.for_tests([test])[0]

    def command_to_type(self, tests: Sequence[TestId], *, shuffled: bool = True) -> str:
        return self._recipes.to_type(tests, shuffled=shuffled)

    def outdated_builds(self) -> list[tuple[str, str]]:
        """Each ignored build that the last run loaded and that is older than a source, with it."""
        return self._builds.outdated(self._scratch) if self._scratch else []

    def ignored_files_read(self) -> list[str]:
        """By the last run in the scratch folder. Installed dependencies are left out."""
        return list(builds.loaded(self._scratch)) if self._scratch else []

    def rebuild(self, folders: Sequence[str]) -> None:
        """From now on, runs in the scratch folder get these ignored builds made afresh."""
        self._builds.distrust(folders)

    def run(
        self,
        tests: Sequence[TestId],
        tree: str | None = None,
        overrides: Overrides | None = None,
        stores: Isolation = "clean",
        *,
        watch: Sequence[TestId] = (),
        timeout: float | None = None,
        list_rows: bool = False,
        shuffled: bool = True,
    ) -> Results:
        """`tree` is a commit or a snapshot. None is the working tree, which is used where it is
        unless there are `overrides`.

        The probes trace the reach of the tests in `watch`. With `list_rows`, the stores are looked
        at after each test. Without `shuffled`, the logged run's shuffling is not imitated.
        """
        timeout = timeout or self._context.config.timeout
        request = Request(tests, stores, watch, timeout, list_rows, shuffled)
        if tree is None and not overrides:
            return self._run(request, None)
        scratch = self._open_scratch()
        scratch.show(tree, overrides or {})
        found = self._run_on_built_tree(request, scratch)
        if found.doubt:
            return found
        if not scratch.differing and self._on_this_code is None:
            self._on_this_code = (request, _gist(found, tests[-1]))
        cwd = scratch.moved(self.recipe(tests[-1]).cwd)
        foreign = foreign_code.find(scratch, cwd)
        is_witnessed = any(command.hellos for command in found.commands)
        if not foreign and not is_witnessed and tree is not None and scratch.differing:
            foreign = self._ignores_the_folder(request, scratch, tree, found)
        if foreign:
            return found._replace(doubt=_foreign(foreign))
        return found

    def _open_scratch(self) -> Scratch:
        if self._scratch is None:
            sites = _sites_of(self._context, self._like)
            began = start_of(self._like.get("run", ""))
            self._scratch = Scratch(self._context.repo, self._folder, sites, began)
        return self._scratch

    def _run_on_built_tree(self, request: Request, scratch: Scratch) -> Results:
        """Only a run shows which ignored builds its tests load, so it may have to be repeated."""
        while True:
            if problem := self._builds.renew(scratch):
                return Results([CommandResult(request.tests)], _foreign(problem))
            found = self._run(request, scratch)
            if not self._builds.notice_stale(scratch):
                return found

    def _ignores_the_folder(
        self, request: Request, scratch: Scratch, tree: str, found: Results
    ) -> str | None:
        """Behind Docker nothing reports what was loaded. There the proof is that the result
        changes with the tree, or else once the code is taken out of the scratch folder."""
        test = request.tests[-1]
        usual = _gist(found, test)
        if self._on_this_code and self._follows_the_folder is None:
            earlier, result = self._on_this_code
            if earlier == request and result and usual and result != usual:
                self._follows_the_folder = True
        if self._follows_the_folder is None and usual is not None:
            code = foreign_code.code_files(self._context, tree, self.recipe(test).command)
            scratch.show(tree, dict.fromkeys(code))
            without = self._run(request._replace(tests=[test]), scratch)
            self._follows_the_folder = _gist(without, test) != usual
        if self._follows_the_folder is False:
            return "the command gives the same result when the code is not there"
        return None

    def _run(self, request: Request, scratch: Scratch | None) -> Results:
        tests = self._present(request.tests, scratch)
        recipes = self._recipes.for_tests(tests, shuffled=request.shuffled)
        single_run = SingleRun(self._context, self._folder, request, scratch, self._tick)
        return single_run.perform(recipes)

    def _present(self, tests: Sequence[TestId], scratch: Scratch | None) -> Sequence[TestId]:
        """A runner starts nothing if one of the files that it is given is not there."""
        if self._context.config.test_command:
            return tests  # A report's names need not be paths.
        root = scratch.root if scratch else self._context.root
        places = {ids.place(test) for test in tests}
        gone = {place for place in places if not os.path.exists(f"{root}/{place}")}
        return [test for test in tests if ids.place(test) not in gone] or tests


def _sites_of(context: Context, entry: Entry) -> list[str]:
    """The folders of packages that a logged run used."""
    home = os.path.expanduser("~")
    sites = entry.get("runtime", {}).get("sites", ())
    return [site.replace("<root>", context.root).replace("<home>", home) for site in sites]


def _foreign(problem: str) -> Doubt:
    return Doubt("foreign", f"the project's code did not come from the scratch folder: {problem}.")


def _gist(found: Results, test: TestId) -> _Gist | None:
    try:
        outcome = found.outcome(test)
    except NoResult:
        return None
    return outcome.result, outcome.signature
