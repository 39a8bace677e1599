"""Has each of the project's runners run one of its tests."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from heal_check import paths, runners, text
from heal_check.context import Context
from heal_check.errors import HealError
from heal_check.execution.executor import Executor
from heal_check.execution.results import NoResult
from heal_check.install import covered
from heal_check.install.doctor.diagnosis import Diagnosis
from heal_check.languages import Unparsed
from heal_check.languages.project import Project
from heal_check.model import ids
from heal_check.model.entries import Entry
from heal_check.model.ids import TestId
from heal_check.runners.hosts import node
from heal_check.stores.project import detection

_NO_SUCH_TEST = "heal_doctor_matches_no_test"
_SCRIPTS = {
    "package.json": (r'"test"\s*:\s*".*', "npm test"),
    "Makefile": (r"(?m)^test:.*(?:\n\t.*)*", "make test"),
}
_FILES_READ = 30
_TRIES = 3
_SECONDS = 300


def diagnose(context: Context) -> Iterator[Diagnosis]:
    project = context.project()
    by_runner = covered.by_runner(context, project)
    for name, files in by_runner.items():
        tests = _candidates(project, files)
        if not tests:
            if name:
                detail = f"not tried, since no test that runs was found in {text.some(files)}"
                yield Diagnosis(f"probe {name}", None, detail, "try again once there is one")
            continue
        if not name and not context.config.test_command:
            yield _without_runner(context, files, is_all=len(by_runner) == 1)
            continue
        diagnosis = _try(context, project, name, tests)
        # A stray file may look like the test of a runner that the project does not use.
        rivals = [by_runner.get(other, []) for other in runners.serving(files[0])]
        if diagnosis.ok is False and any(len(theirs) > len(files) for theirs in rivals):
            diagnosis = diagnosis._replace(ok=None)
        yield diagnosis


def _without_runner(context: Context, files: Sequence[str], *, is_all: bool) -> Diagnosis:
    """With `is_all`, the project has no other tests, so nothing at all would run."""
    if declared := node.declared_runner(context.root, files[0]):
        detail = f"the project uses {declared} for {text.some(files)}, and it is not installed"
        is_ok = False if is_all else None
        return Diagnosis(f"probe {declared}", is_ok, detail, "install the project's packages")
    detail = f"no runner with a probe was found for {text.some(files)}"
    return Diagnosis("probe", None, detail, "install it, or set test_command")


def _try(context: Context, project: Project, runner: str, tests: Sequence[TestId]) -> Diagnosis:
    last_run = _last_run(context, runner)
    diagnosis = _try_like(context, project, runner, tests, last_run)
    if diagnosis.ok is not False or last_run or context.config.test_command:
        return diagnosis
    # The project's own script may give the runner options or variables that it cannot do without.
    script = _own_script(context, runner, tests[0])
    if script is None or _risk(context, project):
        return diagnosis
    through_script = _try_like(context, project, runner, tests[:1], script)
    return through_script if through_script.ok else diagnosis


def _try_like(
    context: Context, project: Project, runner: str, tests: Sequence[TestId], like: Entry | None
) -> Diagnosis:
    subject = f"probe {runner or 'test_command'}"
    try:
        with Executor(context, like) as executor:
            if risk := _risk(context, project):
                return _start_only(executor, subject, tests[0], risk)
            return _run_one(context, executor, subject, tests)
    except HealError as error:
        return Diagnosis(subject, False, str(error), "mend that, then try again")


def _own_script(context: Context, runner: str, test: TestId) -> Entry | None:
    """The nearest `npm test` or `make test` that names the runner, in the form of a logged run."""
    program = runners.RUNNERS[runner].programs[0][0]
    for folder in reversed([".", *paths.parents(ids.place(test))]):
        for file, (pattern, command) in _SCRIPTS.items():
            script = re.search(pattern, text.decode(context.repo.read(f"{folder}/{file}") or b""))
            if script and program in script[0]:
                return Entry(argv=command.split(), folder=folder, runtime={"runner": runner})
    return None


def _candidates(project: Project, files: Sequence[str]) -> list[TestId]:
    """The shortest test that runs, from each of a few files. Short ones tend to be quick."""
    shortest = []
    for file in files[:_FILES_READ]:
        try:
            running = [test for test in project.tests(file) if test.body and not test.marks]
        except Unparsed:
            continue
        if running:
            shortest.append(min(running, key=lambda test: len(test.body)))
    return [test.id for test in sorted(shortest, key=lambda test: len(test.body))[:_TRIES]]


def _last_run(context: Context, runner: str) -> Entry | None:
    """How the project's tests were really started, with whatever launcher they need."""
    last = None
    for entry in context.ledger.history(runner):
        if entry.get("argv") and entry.get("runtime", {}).get("runner") == runner:
            last = entry
    return last


def _risk(context: Context, project: Project) -> str | None:
    """Why a real test might write to a database that somebody needs."""
    if any(not store.clones for store in context.stores):
        return "it would write to a shared store"
    if context.written.databases or context.written.no_databases:
        return None
    if sign := detection.in_project(project.tree):
        return f"the config does not say which database it would write to ({sign})"
    return None


def _run_one(
    context: Context, executor: Executor, subject: str, tests: Sequence[TestId]
) -> Diagnosis:
    """A test that fails has run all the same. One that cannot start shows a broken set-up."""
    problems = []
    for test in tests:
        results = executor.run([test], stores="copies", timeout=context.config.timeout or _SECONDS)
        try:
            outcome = results.outcome(test)
        except NoResult as error:
            problems.append(str(error))
            continue
        if outcome.result in ("error", "timeout"):
            problems.append(f"{text.name(test)} could not run: {text.line(outcome.message, 200)}")
            continue
        detail = f"ran {text.name(test)}, which {outcome.result}"
        if results.hello(test):
            return Diagnosis(subject, True, f"reports from inside the runner; {detail}")
        return Diagnosis(subject, None, f"{detail}, but no probe reached the runner")
    return Diagnosis(subject, False, problems[0], _mend(executor, tests[0]))


def _start_only(executor: Executor, subject: str, test: TestId, risk: str) -> Diagnosis:
    """Load a real test's file with a filter that matches nothing."""
    nothing = ids.join(ids.place(test), _NO_SUCH_TEST)
    results = executor.run([nothing], stores="copies", timeout=_SECONDS)
    broken = [outcome.message for outcome in results.outcomes if outcome.broken]
    if broken or not any(command.hellos for command in results.commands):
        said = text.line("".join(broken[:1]) or results.output[-300:], 200)
        detail = f"the runner did not start on {text.name(ids.place(test))}: {said}"
        return Diagnosis(subject, False, detail, _mend(executor, test))
    return Diagnosis(subject, True, f"reports from inside the runner; no test was run, as {risk}")


def _mend(executor: Executor, test: TestId) -> str:
    return (
        f"make this work: {text.shell(executor.recipe(test).command)}. If your tests start in "
        "another way, set test_command"
    )
