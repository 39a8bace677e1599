"""The one way to run chosen tests: these tests, in this order, on this tree, with these stores."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Literal, NamedTuple

from heal_check import text
from heal_check.context import Context
from heal_check.errors import Refused
from heal_check.execution import results
from heal_check.execution.command import Execution, Launch, new_run_id, run_folder
from heal_check.execution.databases import Databases
from heal_check.execution.recipes import Recipe, Recipes
from heal_check.execution.results import CommandResult, Doubt, NoResult, Results
from heal_check.execution.scratch import builds, origin
from heal_check.execution.scratch.folder import Overrides, Scratch
from heal_check.model import ids
from heal_check.model.entries import Entry
from heal_check.model.ids import TestId
from heal_check.model.outcomes import Outcome
from heal_check.runners import junit
from heal_check.runners.channel import Channel, Event
from heal_check.runners.process import Finished

StoreMode = Literal["clean", "copies", "dirty"]
"""`copies` gives the tests copies of the seeds. `clean` also resets a store that cannot be copied.
`dirty` gives them copies of the shared stores as they are."""


class _Request(NamedTuple):
    tests: Sequence[TestId]
    stores: StoreMode
    watch: Sequence[TestId]
    timeout: float | None
    rows_after: Sequence[TestId]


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
        stores: StoreMode = "clean",
        *,
        watch: Sequence[TestId] = (),
        timeout: float | None = None,
        rows_after: Sequence[TestId] = (),
    ) -> Results:
        """`tree` is a commit or a snapshot. None is the working tree, which is used where it is
        unless there are `overrides`.

        The probes trace the reach of the tests in `watch`. The stores are looked at after each test
        in `rows_after`.
        """
        request = _Request(
            tests, stores, watch, timeout or self._context.config.timeout, rows_after
        )
        if tree is None and not overrides:
            return self._run(request, None)
        scratch = self._open_scratch()
        scratch.show(tree, overrides or {})
        found = self._run_on_built_tree(request, scratch)
        if found.doubt:
            return found
        cwd = scratch.moved(self.recipe(tests[-1]).cwd)
        foreign = origin.foreign_code(scratch, cwd)
        is_witnessed = any(command.hellos for command in found.commands)
        if not foreign and not is_witnessed and tree is not None and scratch.differing:
            foreign = self._ignores_the_folder(request, scratch, tree, found)
        return found._replace(doubt=_foreign(foreign)) if foreign else found

    def _open_scratch(self) -> Scratch:
        if self._scratch is None:
            environment = _environment_of(self._context, self._like)
            self._scratch = Scratch(self._context.repo, self._folder, environment)
        return self._scratch

    def _run_on_built_tree(self, request: _Request, scratch: Scratch) -> Results:
        """Only a run shows which ignored builds its tests load, so it may have to be repeated."""
        while True:
            if problem := self._builds.renew(scratch):
                return Results([CommandResult(request.tests)], _foreign(problem))
            found = self._run(request, scratch)
            if not self._builds.notice_stale(scratch):
                return found

    def _ignores_the_folder(
        self, request: _Request, scratch: Scratch, tree: str, found: Results
    ) -> str | None:
        """Behind Docker nothing reports what was loaded. There the proof is that the result
        changes once the code is taken out of the scratch folder."""
        test = request.tests[-1]
        usual = _gist(found, test)
        if self._follows_the_folder is None and usual is not None:
            code = origin.code_files(self._context, tree, self.recipe(test).command)
            scratch.show(tree, dict.fromkeys(code))
            without = self._run(request._replace(tests=[test]), scratch)
            self._follows_the_folder = _gist(without, test) != usual
        if self._follows_the_folder is False:
            return "the command gives the same result when the code is not there"
        return None

    def _run(self, request: _Request, scratch: Scratch | None) -> Results:
        recipes = self._recipes.for_tests(self._present(request.tests, scratch))
        left: dict[TestId, Sequence[str]] = {}
        with self._databases(request, scratch) as stores:
            for recipe in recipes:
                words = recipe.command[-1:] if recipe.configured else recipe.command
                for copies in stores.copies.values():
                    if hazard := copies.hazard(" ".join(words)):
                        message = f"the clean database would not reach the test: {hazard}."
                        return Results([CommandResult(request.tests)], Doubt("stores", message))
            for copies in stores.copies.values():
                copies.arm()
            commands = [self._command(recipe, request, scratch, stores, left) for recipe in recipes]
            doubts = (copies.doubt() for copies in stores.copies.values())
            doubt = stores.stop or next(filter(None, doubts), None)
        if doubt and request.stores != "dirty":
            advice = f"Make the tests use {' and '.join(stores.variables)}."
            return Results(commands, Doubt("stores", f"{doubt.rstrip('.')}. {advice}"))
        return Results(commands, left=left)

    def _present(self, tests: Sequence[TestId], scratch: Scratch | None) -> Sequence[TestId]:
        """A runner starts nothing if one of the files that it is given is not there."""
        root = scratch.root if scratch else self._context.root
        gone = {
            place
            for place in {ids.place(test) for test in tests}
            if not os.path.exists(f"{root}/{place}")
        }
        if self._context.config.test_command:
            return tests  # A report's names need not be paths.
        return [test for test in tests if ids.place(test) not in gone] or tests

    def _databases(self, request: _Request, scratch: Scratch | None) -> Databases:
        return Databases(self._context, self.run_id, request.stores)

    def _command(
        self,
        recipe: Recipe,
        request: _Request,
        scratch: Scratch | None,
        stores: Databases,
        left: dict[TestId, Sequence[str]],
    ) -> CommandResult:
        launch = _launch(self._context, recipe, scratch, request.timeout)
        if not os.path.isdir(launch.cwd):
            folder = self._context.repo.relative(recipe.cwd)
            return CommandResult(recipe.tests, output=f"this tree has no {text.name(folder)}")

        def look_at_stores(event: Event) -> None:
            if event["test"] in request.rows_after:
                left[event["test"]] = []

        execution = Execution(self._context, self._folder, launch, stores.variables)
        channel = execution.prepare(
            {**stores.handlers(), "after": look_at_stores},
            watch=request.watch,
            tests=() if recipe.whole else recipe.tests,
            audit=bool(stores.copies),
            after_each=bool(request.rows_after and stores.copies),
        )
        if scratch and recipe.junit:
            recipe = recipe._replace(junit=scratch.moved(recipe.junit))
        stamps = junit.stamps(recipe.junit) if recipe.junit else {}
        finished = execution.run(self._tick)
        if finished.interrupted:
            raise KeyboardInterrupt
        back = scratch.moved_back if scratch else str
        root = launch.root or self._context.root
        finished = finished._replace(output=self._context.redact(back(finished.output)))
        outcomes, faults = _outcomes(recipe, channel, finished, stamps, root)
        return CommandResult(
            recipe.tests,
            outcomes=[
                self._context.hide_secrets(outcome._replace(message=back(outcome.message)))
                for outcome in outcomes
            ],
            order=[test for tests in channel.order.values() for test in tests],
            output=finished.output,
            code=finished.code,
            seconds=finished.seconds,
            faults=[self._context.redact(back(fault)) for fault in faults],
            hellos={name: _moved_back(hello, back) for name, hello in channel.sessions.items()},
            environ={name: back(value) for name, value in execution.environ.items()},
        )


def _launch(
    context: Context, recipe: Recipe, scratch: Scratch | None, timeout: float | None
) -> Launch:
    if scratch is None:
        return Launch(recipe.command, recipe.cwd, context.repo.env, timeout, echo=None)
    command = [scratch.moved(word) for word in recipe.command]
    cwd = scratch.moved(recipe.cwd)
    return Launch(command, cwd, scratch.environ(), timeout, echo=None, root=scratch.root)


def _outcomes(
    recipe: Recipe, channel: Channel, finished: Finished, stamps: junit.Stamps, root: str
) -> tuple[list[Outcome], list[str]]:
    """A command's outcomes, and the errors that belong to no test."""
    if recipe.whole and not recipe.junit:
        return results.from_exit_code(recipe.tests[0], finished), []
    if channel.sessions or not (recipe.configured or recipe.whole):
        outcomes = channel.outcomes("timeout" if finished.timed_out else "error")
        return outcomes, list(channel.faults.values())
    if not recipe.junit:
        return results.from_text(recipe.tests[0], finished), []
    try:
        reported = junit.read(recipe.junit, stamps, root)
    except Refused as error:
        return [], [f"{error}. Check test_command"]
    return results.from_report(recipe.tests[0], reported), []


def _moved_back(hello: Event, back: Callable[[str], str]) -> Event:
    """What a runner said of itself, as if it had run in the working tree."""
    return {
        **hello,
        "cwd": back(hello["cwd"]),
        "interpreter": back(hello["interpreter"]),
        "args": [back(word) for word in hello["args"]],
        "sites": list(dict.fromkeys(back(site) for site in hello.get("sites", ()))),
    }


def _environment_of(context: Context, entry: Entry) -> str | None:
    """The virtual environment that a logged run used."""
    for site in entry.get("runtime", {}).get("sites", ()):
        path = site.replace("<root>", context.root).replace("<home>", os.path.expanduser("~"))
        prefix = os.path.normpath(f"{path}/../../..")
        if os.path.isfile(f"{prefix}/pyvenv.cfg"):
            return prefix
    return None


def _foreign(problem: str) -> Doubt:
    return Doubt("foreign", f"the project's code did not come from the scratch folder: {problem}.")


def _gist(found: Results, test: TestId) -> tuple[str, str] | None:
    try:
        outcome = found.outcome(test)
    except NoResult:
        return None
    return outcome.result, outcome.signature
