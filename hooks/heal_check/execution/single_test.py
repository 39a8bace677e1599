"""Runs one test alone on a copy of every store, and insists on an explicit result for it."""

from __future__ import annotations

import re
from typing import NamedTuple

from heal_check import text
from heal_check.context import Context
from heal_check.errors import Refused, Unreachable
from heal_check.execution.command import Execution, Launch
from heal_check.execution.databases import Databases
from heal_check.execution.recipes import Recipe
from heal_check.model.entries import FAILURES
from heal_check.model.ids import TestId, covers
from heal_check.model.outcomes import Outcome
from heal_check.runners import junit, signature
from heal_check.runners.process import Finished
from heal_check.streaks.states import Runtime, States

_PASS = r"(?im)\b[1-9]\d* (?:passed|passing)\b|^--- PASS|^Ran [1-9].*\n+OK$"
_FAILURE = r"(?im)\b[1-9]\d* (?:failed|failing)\b|^\s*--- FAIL|^FAILED\b"


class Trial(NamedTuple):
    outcome: Outcome
    output: str
    runtime: Runtime | None


class NoResult(Unreachable):
    """The test gave no result that could be evidence."""

    output = ""


def attempt(
    context: Context,
    states: States,
    test: TestId,
    recipe: Recipe,
    run: str,
    folder: str,
    isolate: str = "clean",
) -> Trial:
    launch = Launch(recipe.command, recipe.cwd, context.repo.env, context.config.timeout, echo=None)
    with Databases(context, run, isolate) as stores:
        for copies in stores.copies.values():
            if hazard := copies.hazard(
                " ".join(recipe.command[-1:] if recipe.configured else recipe.command)
            ):
                raise NoResult(
                    f"no evidence, since the clean database would not reach the test: {hazard}."
                )
        execution = Execution(context, folder, launch, stores.variables)
        channel = execution.prepare(stores.handlers(), only=test, audit=bool(stores.copies))
        stamps = junit.stamps(recipe.junit) if recipe.junit else {}
        for copies in stores.copies.values():
            copies.arm()
        finished = execution.run()
        if finished.interrupted:
            raise KeyboardInterrupt
        finished = finished._replace(output=context.redact(finished.output))
        doubt = stores.stop or next(
            filter(None, (copies.doubt() for copies in stores.copies.values())), None
        )
    try:
        if doubt and isolate == "clean":
            raise NoResult(
                f"no evidence: {doubt.rstrip('.')}. Make the tests use {' and '.join(stores.variables)}."
            )
        outcomes = channel.outcomes("timeout" if finished.timed_out else "error")
        if not channel.sessions and recipe.configured:
            outcomes = (
                _reported(context, test, recipe, stamps)
                if recipe.junit
                else _from_text(test, finished)
            )
        outcome = _result_for(test, outcomes, list(channel.faults.values()), finished)
    except NoResult as error:
        error.output = finished.output
        raise
    hello = channel.sessions.get(outcome.session)
    outcome = context.hide_secrets(outcome)
    return Trial(
        outcome, finished.output, states.inside(hello, execution.environ) if hello else None
    )


def _reported(
    context: Context, test: TestId, recipe: Recipe, stamps: junit.Stamps
) -> list[Outcome]:
    """A report names tests in its own way, so a case whose name ends like the test's is taken for it."""
    try:
        outcomes = junit.read(recipe.junit or "", stamps, context.root)
    except Refused as error:
        raise NoResult(f"no evidence: {error}. Check test_command.") from None
    title = test.rpartition("::")[2]
    return [o for o in outcomes if covers(test, o.test)] or [
        o._replace(test=test) for o in outcomes if o.test.endswith(title)
    ]


def _from_text(test: TestId, finished: Finished) -> list[Outcome]:
    """Behind Docker or tox. An exit code alone proves nothing, so the runner's summary must agree with it."""
    title = test.rpartition("::")[2].partition("[")[0]
    if finished.code and title in finished.output and re.search(_FAILURE, finished.output):
        return [
            Outcome(
                test,
                "failed",
                *signature.from_output(finished.output, finished.code),
                finished.seconds,
            )
        ]
    return (
        [Outcome(test, "passed")] if not finished.code and re.search(_PASS, finished.output) else []
    )


def _result_for(
    test: TestId, outcomes: list[Outcome], faults: list[str], finished: Finished
) -> Outcome:
    own = [outcome for outcome in outcomes if outcome.test == test and outcome.result != "skipped"]
    own = own or [outcome for outcome in outcomes if covers(test, outcome.test)]
    broken = [
        outcome
        for outcome in outcomes
        if outcome.broken and (outcome in own or covers(outcome.test, test))
    ]
    for wanted in (FAILURES, ("flaky",), ("passed",)) if not broken else ():
        if found := [outcome for outcome in own if outcome.result in wanted]:
            return found[0]._replace(test=test)
    if broken:
        why = f"it never started ({text.line(broken[0].message)}). Fix that first"
    elif faults:
        why = f"the runner reported an error outside it ({text.line(faults[0])}). Fix that first"
    elif own:
        why = "it is still skipped, by a condition or by a marker that heal cannot lift. Remove that by hand"
    else:
        why = f"the runner did not report it ({signature.from_output(finished.output, finished.code)[0]}). Check its id"
    raise NoResult(f"no result for {text.name(test)}: {why}.")
