"""The words of the re-run gate, as pure functions of data."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from heal_check import text
from heal_check.attempts.next_steps import Step, layout
from heal_check.model.entries import Entry, Look, Progress, Rule
from heal_check.model.ids import TestId

Manner = Literal["refused", "held back", "would have refused"]

WAITING_FOR_TWIN = "waiting for the same command, which is already running here"
NO_TEST_MATCHED = "the filter matched no test, so this is no pass. Check the test's name."
_STOP = "Stop now, and report this to a person."
_WAIT = "Wait for it, or stop and report it."
_CLOSINGS: dict[Rule, str] = {
    "cap": _STOP,
    "loop": _STOP,
    "running": _WAIT,
    "reserved": _WAIT,
    "unchanged": "Otherwise change the code, or stop and report it.",
}
_LOOKS: dict[Look, str] = {
    "outside reach": "the edit is outside what it runs or reads",
    "debug output": "the edit only changes debug output",
    "visit": "this is a visit to another commit",
    "detail": "this run only asked for more detail",
    "alone": "it only ran alone",
    "order": "it only ran after other tests than before",
    "old": "it was already failing on the base",
    "new error": "the error is new, so that was no loop and the retry is given back",
}
_PROGRESS: dict[Progress, str] = {
    "another test passed": "another test passed",
    "new error": "new error",
    "further on": "it got further",
    "better totals": "its totals are better",
    "many failures": "many tests are failing together",
    "broken build": "many tests are failing together",
}


class Refusal(NamedTuple):
    manner: Manner
    rule: Rule
    code: int
    test: TestId
    """The test that the message tells of."""
    tests: tuple[TestId, ...]
    seconds_ago: float = 0
    other_run: str = ""
    error: str = ""
    max_attempts: int = 0
    limit_is_uncommitted: bool = False
    reformatted: Sequence[str] = ()
    cause: str = ""
    """What `heal why` found."""
    dirt: Sequence[str] = ()
    steps: Sequence[Step] = ()
    replayed: bool = False


def refusal(facts: Refusal) -> str:
    lines = [f"{facts.manner}: {_reason(facts)}"]
    others = [test for test in facts.tests if test != facts.test]
    if others:
        lines.append(f"The same goes for {text.some(others)}.")
    if facts.manner == "would have refused":
        return layout(lines, [], "It ran, since this project has enforce = false.")
    if facts.replayed:
        lines.append("Nothing ran: the output above is a replay of that failure.")
    elif facts.manner == "held back":
        lines.append("It did not run: the runner reports it as failed, with its saved error.")
    if facts.reformatted:
        lines.append(f"Only formatting differs ({text.some(facts.reformatted)}).")
    if facts.rule == "cap" and facts.limit_is_uncommitted:
        lines.append("The higher max_attempts is not committed, so it does not count.")
    lines += [text.line(detail) for detail in (facts.error, facts.cause) if detail]
    closing = _CLOSINGS.get(facts.rule, "Or stop and report it.")
    return layout([*lines, *facts.dirt], facts.steps, closing)


def _reason(facts: Refusal) -> str:
    test = text.name(facts.test)
    attempts = text.count(facts.max_attempts, "attempt")
    reasons: dict[Rule, str] = {
        "unchanged": f"nothing changed since {test} failed {text.duration(facts.seconds_ago)} ago.",
        "running": f"{test} is already running on this very state, in run {facts.other_run}.",
        "reserved": f"another run is using the last attempt at {test}.",
        "loop": f"{test} failed again on its one retry, and nothing has changed since. "
        "This is a loop.",
        "cap": f"{test} has used all {attempts}. Stop changing it.",
        "dirty": f"{test} is failing, and the database was not reset after the last run.",
        "hypothesis": f"{test} is failing, and this project asks for a hypothesis with each "
        "attempt.",
    }
    return reasons[facts.rule]


def replay_heading(seconds_ago: float) -> str:
    return f"heal: replay of the run that failed {text.duration(seconds_ago)} ago:\n"


def failures_without_output(errors: Iterable[tuple[TestId, str]]) -> str:
    """Stands in for output that was pruned, lost to a kill, or is on another machine."""
    return "".join(f"FAILED {text.name(test)} - {text.line(error)}\n" for test, error in errors)


def held_back_error(rule: Rule, failure: Entry) -> str:
    """What a test that is held back fails with, inside the runner."""
    why = "nothing changed since it failed"
    if rule not in ("unchanged", "loop"):
        why = "its last failure stands"
    error = f"{failure.get('error', '')} [held back by heal: {why}]".lstrip()
    if "frame" in failure:
        return f"{error}\nIt failed at {failure['frame']}"
    return error


def changed(differences: Mapping[str, Sequence[str]]) -> str:
    """`differences` has the names behind each kind of change, where they are known."""
    parts = []
    for kind, names in differences.items():
        parts.append(f"{kind} ({text.some(names)})" if names else kind)
    what = "; ".join(parts) or "nothing, but it has passed since"
    return f"changed since the last failure: {what}."


def past_the_cap(tests: Iterable[TestId]) -> str:
    return f"warning: {text.some(tests)} is past the cap. An agent would be stopped here."


def passed_on_a_visit(tests: Sequence[TestId]) -> str:
    which = f"{text.name(tests[0])} passes"
    if len(tests) > 1:
        which = f"{text.name(tests[0])} (and {len(tests) - 1} more) pass"
    return (
        f"{which} on this commit, so later work made it fail. If that work is undone for good, "
        "there is nothing more to do. If it comes back, its earlier attempts still count."
    )


def passed(entry: Entry, why: str) -> str:
    """`why` is the command that finds the cause of the test's failure."""
    test = text.name(entry["test"])
    if entry["kind"] == "isolate":
        return (
            f"{test} passes alone, and failed among other tests. It may be order-dependent or "
            f"flaky. This run is not charged. To find out: {why}"
        )
    if entry.get("look") == "order":
        return f"{test} passes after these tests. This run is not charged. To search on: {why}"
    if not entry.get("clears"):
        again = "on its retry " if entry["kind"] == "retry" else ""
        return (
            f"{test} passed {again}with nothing changed: the cause was outside the code, "
            "or it is flaky."
        )
    if entry.get("subject") == "file":
        return f"{test} loads again."
    return f"{test} passes."


def still_failing(test: TestId, result: str) -> str:
    how = "was skipped" if result == "skipped" else "passed only on the runner's own retry"
    return f"{text.name(test)} {how}, so it still counts as failing. Fix it, or report it."


def failed(entry: Entry, others: int, left: int, limit: int, why: str, is_first: bool) -> str:
    """One incident: whether this run was charged, and why. `left` counts charged attempts."""
    tests = _subject(entry["test"], others)
    budget = f"{max(left, 0)} of {limit} charged attempts left."
    look = entry.get("look")
    if look == "alone":
        return f"{tests} fails alone too. This run is not charged. Change the code before the next."
    if look:
        return f"{tests} failed. This run is not charged: {_LOOKS[look]}."
    if "progress" in entry:
        progress = entry["progress"]
        cost = "It is charged: no progress"
        if progress:
            cost = f"It is free: {_PROGRESS[progress]}"
        return f"{tests}: attempt {entry['attempt']} failed. {cost}. {budget}"
    if entry.get("cut"):
        return f"{tests}: {entry['error']}. Find out why before you run it again."
    if not is_first:
        return f"{tests} failed again on the same state. This run is not charged."
    return f"{tests} failed. A first failure is not charged. To find the cause: {why}"


def stopped(entry: Entry, others: int, quarantine: str | None, steps: Sequence[Step]) -> str:
    """`quarantine` is what came of the automatic one, if the config asks for it."""
    tests = _subject(entry["test"], others)
    lines = [f"{tests} {how_it_stopped(entry)}. It is charged: no progress."]
    if entry["kind"] == "retry":
        lines = [f"{tests} {how_it_stopped(entry)}. This is a loop."]
    if quarantine:
        lines.append(quarantine)
    return layout(lines, steps, _STOP)


def how_it_stopped(entry: Entry) -> str:
    if entry["kind"] == "retry":
        return "failed again on its one retry"
    return "failed its last attempt"


def would_have_stopped(entry: Entry, others: int) -> str:
    tests = _subject(entry["test"], others)
    return f"would have stopped here, but for enforce = false: {tests} {how_it_stopped(entry)}."


def more_incidents(number: int) -> str:
    return f"and {text.count(number, 'more failure')} of other kinds. `heal status` lists them."


def old_and_new(new: int, old: int, base: str) -> str:
    return f"{new} new, {old} already failing on {text.name(base)}."


def _subject(test: TestId, others: int) -> str:
    if others:
        return f"{text.name(test)} (and {others} more with it)"
    return text.name(test)


def not_quarantined(error: Exception) -> str:
    return f"It was not quarantined: {error}"


def untracked(error: Exception) -> str:
    return f"cannot keep track of this run, so it is not gated: {error}"


def no_clone(error: Exception) -> str:
    return f"no clone of the database can be made, so nothing ran: {error}. Make .heal writable."


def not_logged(error: Exception) -> str:
    return f"this run could not be logged: {error}"


def nothing_held_back(error: Exception) -> str:
    return f"could not read the log, so nothing was held back: {error}"


def bad_report(error: Exception) -> str:
    return (
        f"{error}. It counts as no result, so the command is tracked as a whole. "
        "Check the command that writes it, and any --junit path."
    )


def no_per_test_results(runner: str) -> str:
    return f"{runner} gave no per-test results, so heal is tracking the command as a whole."


def exited_0_with_failures(tests: Iterable[TestId]) -> str:
    return f"the command exited 0, but {text.some(sorted(tests))} did not pass."


def not_stopped(tests: Sequence[TestId]) -> str:
    if not tests:
        return "no test is stopped, so none needs a release. Change the code, then run the tests."
    return (
        f"{text.some(tests)} is not stopped, so it needs no release. Change the code, then run it."
    )


def only_a_person_can_release(test: TestId, command: str) -> str:
    return (
        f"refused: only a person can release {text.name(test)} now. "
        f"Stop, and ask one to run at a terminal: {command}"
    )


def released(tests: Sequence[TestId], attempts: int, tickets: Iterable[str]) -> str:
    each = "it has" if len(tests) == 1 else "each has"
    budget = text.count(attempts, "fresh attempt")
    return f"released {text.some(tests)}: {each} {budget}. This is noted on {text.some(tickets)}."
