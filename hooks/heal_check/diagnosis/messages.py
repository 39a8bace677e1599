"""What `heal why` says. Each function is a pure function of the finding."""

from collections.abc import Callable
from typing import NamedTuple

from heal_check import text
from heal_check.diagnosis.explanation import Cause, Details, Finding, LeftOut
from heal_check.diagnosis.reasoning.recorded_runs import Step, Trial
from heal_check.model.ids import TestId

_MAX_DIFF_LINES = 40
_MAX_ROWS = 12
_STEPS: dict[str, str] = {
    "alone": "alone",
    "in place": "in the working tree",
    "order": "after other tests",
    "database": "on a copy of the shared database",
    "build": "on a fresh build",
    "base": "on the base",
    "history": "on earlier versions",
    "files": "with changed files undone",
    "hunks": "with hunks undone",
    "repeat": "again, to be sure",
}
_LEFT_OUT: dict[LeftOut, str] = {
    "order": "running it after chosen tests, which its runner does not allow",
    "other trees": "running it on other versions of the code",
    "clean stores": "a clean copy of a database that cannot be copied (`heal verify` resets it)",
    "reach": "tracing which files it depends on",
}


class _Words(NamedTuple):
    summary: str
    """It follows the test's name."""
    evidence: list[str]
    steps: list[tuple[str, str]]


class _About(NamedTuple):
    heal: str
    argument: str
    """The test's id, as a shell needs it."""


def doing(run: int, trial: Trial, step: Step) -> str:
    if step == "order":
        return f"run {run}: after {text.count(len(trial.before), 'other test')}"
    return f"run {run}: {_STEPS[step]}"


def summary(test: TestId, finding: Finding, heal: str) -> str:
    return f"{text.name(test)} {_words(test, finding, heal).summary}"


def message(test: TestId, finding: Finding, heal: str, seconds: float, *, reused: bool) -> str:
    details = finding.details
    words = _words(test, finding, heal)
    steps = list(words.steps)
    if not details["complete"]:
        steps.append(("Go on", f"{heal} why {text.shell([test])}   # resumes the search"))
    lines = [summary(test, finding, heal), *words.evidence]
    if variables := details.get("variables"):
        lines.append(
            f"The run in which it failed had other values of {text.some(variables)}. "
            "If you set them for that command, set them for this one too."
        )
    if left_out := [_LEFT_OUT[each] for each in details["left_out"]]:
        lines.append(f"Left out: {'; '.join(left_out)}.")
    lines += [f"{label:<9} {step}" for label, step in steps]
    cost = f"{text.count(sum(details['tried'].values()), 'run')}, {text.duration(seconds)}"
    if reused:
        cost += ". Nothing has changed since then, so nothing was run."
    return "\n  ".join(lines) + f"\n{cost}"


def _words(test: TestId, finding: Finding, heal: str) -> _Words:
    return _BY_CAUSE[finding.cause](finding.details, _About(heal, text.shell([test])))


def _error(details: Details) -> list[str]:
    return [text.line(details["error"])] if details["error"] else []


def _base(details: Details) -> str:
    return f"{text.name(details['base_name'])} ({details['base'][:8]})"


def _regression(details: Details, _about: _About) -> _Words:
    files = details.get("files", [])
    if not files:
        return _Words(f"is a regression. It passes on {details['passed_on'][:8]}.", [], [])
    culprit = f"Your uncommitted change to {text.some(files)}"
    if commit := details["commit"]:
        subject = text.line(details["subject"], 60)
        culprit = f'The change to {text.some(files)} in commit {commit[:8]} ("{subject}")'
    evidence = _error(details)
    if details["snapshot"]:
        evidence.append(f"The first of your runs to have the fault: {details['snapshot_time']}.")
    if "diff" in details:
        evidence += ["It passes with just this undone:", *_diff(details["diff"], files)]
    steps = [("Mend it", "Correct that change. If it is meant, the test must say so: update it.")]
    return _Words(f"is a regression. {culprit} broke it.", evidence, steps)


def _diff(diff: str, files: list[str]) -> list[str]:
    lines = text.plain(diff).splitlines() or [f"(no text differs in {text.some(files)})"]
    shown = [f"  {line[:200]}" for line in lines[:_MAX_DIFF_LINES]]
    if len(lines) > _MAX_DIFF_LINES:
        shown.append(f"  ... and {len(lines) - _MAX_DIFF_LINES} more lines, which --json has")
    return shown


def _old(details: Details, _about: _About) -> _Words:
    evidence = _error(details)
    if details["base_error"] != details["error"]:
        evidence.append(f"There, with other values: {text.line(details['base_error'])}")
    step = "Go on with your task, and say that it was already failing. Fix it if that is the task."
    return _Words(
        f"is an old failure. It fails in the same way on {_base(details)}, without your changes.",
        evidence,
        [("Next", step)],
    )


def _new(details: Details, _about: _About) -> _Words:
    evidence = _error(details)
    if details["files"]:
        evidence.append(f"Changed files within its reach: {text.some(details['files'], 10)}.")
    return _Words(
        f"is new. It is not on {_base(details)}, and heal found no version on which it passes.",
        evidence,
        [("Mend it", "It is part of this work: finish the code that it tests, or correct it.")],
    )


def _order_dependent(details: Details, _about: _About) -> _Words:
    tests = details["polluters"]
    named = text.some(tests)
    leaves = "leave"
    step = "Make those tests clean up after themselves."
    if len(tests) == 1:
        leaves = "leaves"
        step = "Make that test clean up after itself."
    if details["needs_them"]:
        summary = f"It fails alone, and passes after {named}"
        step = "Make this test set up for itself what it needs."
    elif details["fails_alone"]:
        summary = f"It fails in another way alone, and in this way after {named}"
    else:
        summary = f"It passes alone, and fails after {named}"
    evidence = _error(details)
    rows = details["rows"]
    if rows:
        first_rows = "; ".join(text.line(row, 100) for row in rows[:2])
        summary += f", which {leaves} data behind ({first_rows})"
    if len(rows) > 2:
        evidence += rows[:_MAX_ROWS]
    steps = [("See it", details["command"]), ("Mend it", step)]
    return _Words(f"is order-dependent. {summary}.", evidence, steps)


def _dirty_database(details: Details, about: _About) -> _Words:
    find = ("Find why", f"{about.heal} db leaks -- <your test command>")
    if details.get("mended"):
        summary = "failed on a dirty database, and passes on a clean copy. It is clean again now."
        return _Words(summary, _error(details), [("Next", "Run it again."), find])
    evidence = [*_error(details), *details["rows"]]
    if run := details["left_by"]:
        evidence.append(f"It was last clean before `{text.line(run['command'])}` at {run['time']}.")
    return _Words(
        "fails because the shared database is dirty. It passes on a clean copy.",
        evidence,
        [("Reset it", f"{about.heal} db reset"), find],
    )


def _flaky(details: Details, about: _About) -> _Words:
    runs = details["failures"] + details["passes"]
    summary = f"is flaky. It failed {details['failures']} of {runs} runs with nothing changed."
    evidence = _error(details)
    if tree := details.get("measured_on"):
        evidence.append(f"That was on an earlier version, {tree[:8]}. Here it did not vary.")
    steps = [
        ("Mend it", "Look for a race, the clock, a random value or the order of a set."),
        ("Or skip", f'{about.heal} quarantine {about.argument} --reason "what makes it flaky"'),
    ]
    return _Words(summary, evidence, steps)


def _environment(details: Details, about: _About) -> _Words:
    causes = []
    steps = []
    if services := details.get("services"):
        causes.append(f"{text.some(services)} refused the connection")
        steps.append("start that service")
    if missing := details.get("missing"):
        causes.append(f"it cannot find {text.some(missing)}")
        steps.append("install or create what is missing")
    for build in details.get("builds", ()):
        causes.append(f"{text.name(build['build'])} is older than {text.name(build['source'])}")
        steps.append("build again")
    if config := details.get("config"):
        causes.append(f"{text.some(config)}, which git ignores, changed since it passed")
        steps.append("check that change")
    if details.get("leftovers"):
        causes.append("it fails in the working tree, and passes in a fresh copy of it")
        steps.append("remove the caches and files that earlier runs left (see `git clean -nxd`)")
    listed = "; ".join(causes)
    if details.get("mended"):
        summary = f"failed because of its environment ({listed}), and passes now."
        again = f'{about.heal} run --cause "what was wrong" -- <your test command>'
        return _Words(summary, _error(details), [("Run it", again)])
    step = f"First {' and '.join(dict.fromkeys(steps))}, then run it again."
    summary = f"fails because of its environment: {listed}."
    return _Words(summary, _error(details), [("Mend it", step)])


def _unknown(details: Details, about: _About) -> _Words:
    tried = [f"{_STEPS[step]} ({runs})" for step, runs in details["tried"].items()]
    evidence = [f"Tried: {', '.join(tried)}."] if tried else []
    if details["reason"] == "passes":
        step = "If it fails in a wider run, make that run through heal, then ask again."
        return _Words("passes, so there is no failure to explain.", evidence, [("Next", step)])
    problem = text.line(details.get("problem", ""), 600).rstrip(".")
    reasons = {
        "budget": "the budget ran out",
        "no result": problem,
        "no base": "it fails every time, and there is no commit to compare with",
        "base unusable": f"it fails every time, and cannot be tried on the base: {problem}",
        "base differs": "it fails every time, and on the base it fails in another way",
        "not repeated": "it passes alone, and the order of the failing run cannot be repeated",
    }
    if "base_error" in details:
        evidence.insert(0, f"On {_base(details)}: {text.line(details['base_error'])}")
    steps = []
    if details["reason"] != "budget":
        steps.append(("Next", f"Read the failure ({about.heal} log {about.argument} --output)."))
    summary = f"has no known cause: {reasons[details['reason']]}."
    return _Words(summary, [*_error(details), *evidence], steps)


_BY_CAUSE: dict[Cause, Callable[[Details, _About], _Words]] = {
    "regression": _regression,
    "old": _old,
    "new": _new,
    "order-dependent": _order_dependent,
    "dirty-database": _dirty_database,
    "flaky": _flaky,
    "environment": _environment,
    "unknown": _unknown,
}
