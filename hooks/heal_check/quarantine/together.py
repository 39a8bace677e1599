"""Tries many disabled tests in one run, since starting a runner costs more than most tests do."""

from collections.abc import Sequence

from heal_check.context import Context
from heal_check.errors import Unreachable
from heal_check.execution.executor import Executor
from heal_check.execution.results import NoResult, Results
from heal_check.languages.project import Project, lift
from heal_check.ledger import output
from heal_check.model.entries import Entry, Runtime
from heal_check.model.ids import TestId
from heal_check.model.source import TestCase
from heal_check.quarantine import markers
from heal_check.quarantine.clean_runs import CleanRuns


def passing(context: Context, project: Project, tests: Sequence[TestCase]) -> set[TestId]:
    """Those that pass beside each other, with their markers lifted. Each pass is logged.

    Nothing is concluded about the rest, since one of them may have broken another.
    """
    with Executor(context) as executor:
        clean_runs = CleanRuns(context, executor, _lifted(project, tests), "recheck")
        runnable = [test.id for test in tests if _has_a_runner(executor, test.id)]
        if len(runnable) < 2:
            return set()
        try:
            results = clean_runs.run(runnable)
        except Unreachable:  # Each test's own verification will say what is wrong.
            return set()
        passed = [test for test in runnable if _has_passed(results, test)]
        if passed:
            _log(context, clean_runs, passed, results)
    return set(passed)


def _lifted(project: Project, tests: Sequence[TestCase]) -> dict[str, bytes]:
    by_file: dict[str, list[TestId]] = {}
    for test in tests:
        by_file.setdefault(test.file, []).append(test.id)
    lifted = {}
    for file, wanted in by_file.items():
        cases = project.tests(file)
        marks = [mark for test in wanted for mark in markers.blocking(cases, test)]
        lifted[file] = lift(file, project.peek(file), marks)
    return lifted


def _has_a_runner(executor: Executor, test: TestId) -> bool:
    """`test_command` takes one test at a time, so nothing would be saved there."""
    try:
        return not executor.recipe(test).configured
    except Unreachable:
        return False


def _has_passed(results: Results, test: TestId) -> bool:
    try:
        return results.outcome(test).result == "passed"
    except NoResult:
        return False


def _log(context: Context, clean_runs: CleanRuns, passed: list[TestId], results: Results) -> None:
    shared: Entry = {
        "rule": "first",
        "result": "passed",
        "verdict": "passes",
        "log": output.save(context.home, clean_runs.run_id, results.output),
        "width": len(results.outcomes),
        "attempt": 0,
        "repeats": 1,
        "runs": 1,
        "passes": 1,
        "audit": True,
    }
    state = clean_runs.states.state(Runtime(), launcher="")
    with context.ledger.transaction() as view:
        view.append([clean_runs.entry(test, state) | shared for test in passed])
