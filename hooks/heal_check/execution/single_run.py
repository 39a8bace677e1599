"""One run of chosen tests: opens the stores, starts each command and reads its results."""

import os
from collections.abc import Callable, Sequence
from typing import NamedTuple

from heal_check import text
from heal_check.context import Context
from heal_check.errors import Refused
from heal_check.execution import results
from heal_check.execution.command import Execution, Launch
from heal_check.execution.databases import Databases, Isolation
from heal_check.execution.leak_watch import LeakWatch
from heal_check.execution.recipes import Recipe
from heal_check.execution.results import CommandResult, Doubt, Results
from heal_check.execution.scratch.folder import Scratch
from heal_check.model.ids import TestId
from heal_check.model.outcomes import Outcome
from heal_check.runners import junit
from heal_check.runners.channel import Channel, Event
from heal_check.runners.process import Finished


class Request(NamedTuple):
    tests: Sequence[TestId]
    stores: Isolation
    watch: Sequence[TestId]
    timeout: float | None
    list_rows: bool
    shuffled: bool


class SingleRun:
    def __init__(
        self,
        context: Context,
        folder: str,
        request: Request,
        scratch: Scratch | None,
        tick: Callable[[], object] | None,
    ) -> None:
        """`folder` is the run's own. With no `scratch`, the tests run in the working tree."""
        self._context = context
        self._folder = folder
        self._request = request
        self._scratch = scratch
        self._tick = tick
        self._root = context.root
        self._environ = context.repo.env
        if scratch:
            self._root = scratch.root
            self._environ = scratch.environ()

    def perform(self, recipes: Sequence[Recipe]) -> Results:
        request = self._request
        checkout = (self._root, self._environ) if self._scratch else None
        run = os.path.basename(self._folder)
        with Databases(self._context, run, request.stores, checkout) as stores:
            if hazard := _hazard(stores, recipes):
                message = f"the clean database would not reach the test: {hazard}."
                return Results([CommandResult(request.tests)], Doubt("stores", message))
            leaks = LeakWatch(stores)
            stores.arm()
            commands = [self._command(recipe, stores, leaks) for recipe in recipes]
            doubt = stores.stop
            # If no test started, its own error says more than that no store was reached.
            if not doubt and any(_ran_a_test(command) for command in commands):
                doubt = stores.doubt()
        if doubt and request.stores != "dirty":
            advice = f"Make the tests use {' and '.join(stores.variables)}."
            return Results(commands, Doubt("stores", f"{doubt.rstrip('.')}. {advice}"))
        return Results(commands, left=leaks.rows, uncopied=stores.uncopied)

    def _command(self, recipe: Recipe, stores: Databases, leaks: LeakWatch) -> CommandResult:
        words = recipe.command
        if self._scratch:
            words = self._scratch.command(words)
        cwd = self._moved(recipe.cwd)
        if not os.path.isdir(cwd):
            folder = self._context.repo.relative(recipe.cwd)
            return CommandResult(recipe.tests, output=f"this tree has no {text.name(folder)}")
        launch = Launch(words, cwd, self._environ, self._request.timeout, None, self._root)
        execution = Execution(self._context, self._folder, launch, stores.variables)
        channel = execution.prepare(
            {**stores.handlers(), "after": leaks.after},
            watch=self._request.watch,
            tests=() if recipe.whole else recipe.tests,
            audit=bool(stores.copies),
            after_each=self._request.list_rows and bool(stores.copies),
            off_limits=stores.off_limits,
        )
        report = self._moved(recipe.junit or "")
        stamps = junit.stamps(report) if report else {}
        finished = execution.run(self._tick)
        if finished.interrupted:
            raise KeyboardInterrupt
        finished = finished._replace(output=self._shown(finished.output))
        faults = list(channel.faults.values())
        try:
            outcomes = self._outcomes(recipe, channel, finished, stamps)
        except Refused as error:
            outcomes = []
            faults.append(f"{error}. Check the command that writes it")
        return CommandResult(
            recipe.tests,
            outcomes=[self._outcome_shown(outcome) for outcome in outcomes],
            order=[test for tests in channel.order.values() for test in tests],
            output=finished.output,
            code=finished.code,
            seconds=finished.seconds,
            faults=[self._shown(fault) for fault in faults],
            hellos={name: self._hello_shown(hello) for name, hello in channel.sessions.items()},
            environ={name: self._moved_back(value) for name, value in execution.environ.items()},
        )

    def _outcomes(
        self, recipe: Recipe, channel: Channel, finished: Finished, stamps: junit.Stamps
    ) -> list[Outcome]:
        """Raises Refused if they are in a report that cannot be trusted."""
        if recipe.whole and not recipe.junit:
            return results.from_exit_code(recipe.tests[0], finished)
        if channel.sessions or not (recipe.configured or recipe.whole):
            return channel.outcomes("timeout" if finished.timed_out else "error")
        if not recipe.junit:
            return results.from_text(recipe.tests[0], finished)
        reported = junit.read(self._moved(recipe.junit), stamps, self._root)
        return results.from_report(recipe.tests[0], reported)

    # Whatever is handed on reads as if the tests had run in the working tree.

    def _moved(self, value: str) -> str:
        return self._scratch.moved(value) if self._scratch else value

    def _moved_back(self, value: str) -> str:
        return self._scratch.moved_back(value) if self._scratch else value

    def _shown(self, value: str) -> str:
        return self._context.redact(self._moved_back(value))

    def _outcome_shown(self, outcome: Outcome) -> Outcome:
        message = self._moved_back(outcome.message)
        return self._context.hide_secrets(outcome._replace(message=message))

    def _hello_shown(self, hello: Event) -> Event:
        sites = [self._moved_back(site) for site in hello.get("sites", ())]
        return {
            **hello,
            "cwd": self._moved_back(hello["cwd"]),
            "interpreter": self._moved_back(hello["interpreter"]),
            "args": [self._moved_back(word) for word in hello["args"]],
            "sites": list(dict.fromkeys(sites)),
        }


def _ran_a_test(command: CommandResult) -> bool:
    return any(not outcome.broken for outcome in command.outcomes)


def _hazard(stores: Databases, recipes: Sequence[Recipe]) -> str | None:
    for recipe in recipes:
        # Of `test_command`, only the script counts, and not the test's name in front of it.
        words = recipe.command[-1:] if recipe.configured else recipe.command
        if hazard := stores.hazard(" ".join(words)):
            return hazard
    return None
