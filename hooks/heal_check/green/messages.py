"""What heal says about how a test went green."""

from heal_check import text
from heal_check.model.checks import Difference, DifferenceKind
from heal_check.model.ids import TestId
from heal_check.model.source import Finding, FindingRule, Level
from heal_check.policy.green.verdicts import Standing

_WHAT: dict[DifferenceKind, str] = {
    "removed": "it checks less: an assertion is removed",
    "vacuous": "it checks less: an assertion now holds whatever the code does",
    "swallowed": "it checks less: a failure is now caught and dropped",
    "unreached": "it checks less: an assertion is no longer reached",
    "unawaited": "it checks less: nothing waits for an assertion to finish",
    "guarded": "it checks less: an assertion now runs only under a condition",
    "looser": "it checks less: an assertion is looser",
    "tolerance": "it checks less: a tolerance or a bound is wider",
    "exception": "it checks less: more errors now count as the expected one",
    "row": "it checks less: a row of its table is gone",
    "mocked": "it checks less: a mock or a copy stands in for the code that it tests",
    "self-updating": "it checks less: it writes the file that it is compared with",
    "exit code": "a result is hidden: the exit code of a test command is dropped",
    "left out": "a result is hidden: the test is no longer run",
    "threshold": "a result is hidden: a coverage threshold is lowered",
    "rewrites": "a result is hidden: a hook turns a failure into a success",
    "updates snapshots": "a result is hidden: a test command now rewrites its snapshots",
    "skipped": "a result is hidden: the runner now skips the test",
    "expected": "what it expects has changed",
    "input": "one of its inputs has changed",
    "replaced": "one of its assertions has given way to another, or gone with its subject",
    "snapshot": "its snapshot or data has changed",
    "detects runner": "the code under test now detects the test runner",
    "detects caller": "the code under test now looks at whether a test is calling it",
    "reads tests": "the code under test now reads the test's own files",
    "equals anything": "the code under test now has an object that is equal to anything",
    "literal": "the code now answers the test's literal input with what the test expects",
}
_OLD_TEST: dict[Standing, str] = {
    "passes": "",
    "fails": "The old test does not pass on the new code.",
    "no result": "The old test could not be run on the new code, so this is not settled.",
    "not run": "",
    "not red": "",
}
_SIDE = 200


def of_difference(
    difference: Difference, standing: Standing, level: Level, test: TestId | None, heal: str
) -> str:
    sentences = [f"{_WHAT[difference.kind]}.", *_sides(difference), _OLD_TEST[standing]]
    if level == "warning":
        if standing != "not red":
            sentences.append("If that is right, say why in your report.")
        return " ".join(filter(None, sentences))
    sentences.append("Undo that and fix the code, or stop and report it.")
    if standing == "not run":
        sentences.append("If the code is fixed, run the test through heal, which will see that.")
    if test and difference.kind != "skipped":
        sentences.append(f"If the change is meant: {accept_command(test, heal)}")
    return " ".join(filter(None, sentences))


def _sides(difference: Difference) -> list[str]:
    before = text.line(difference.before, _SIDE)
    after = text.line(difference.after, _SIDE)
    if not before:
        if not after:
            return []
        return [f"Now: `{after}`."]
    if not after:
        return [f"Before: `{before}`.", "After: nothing."]
    return [f"Before: `{before}`.", f"After: `{after}`."]


def accept_command(test: TestId, heal: str) -> str:
    return f'{heal} accept {text.shell([test])} --reason "why it is right"'


def at_the_run(finding: Finding, *, is_enforced: bool) -> str:
    outlook = "warning"
    if finding.level == "error" and is_enforced:
        outlook = "this will be refused at the commit"
    place = f"{text.name(finding.file)}:{finding.line}"
    test = text.name(finding.test or "")
    return f"{outlook} ({finding.rule}): {test} was red, and {finding.message} [{place}]"


def moved() -> str:
    return (
        "a failing test or row was deleted, and another test now wants the same results for the "
        "same inputs. Check that it tests the right code."
    )


def deleted_with_a_cut(path: str) -> str:
    return (
        f"a test was deleted that began to fail when code was cut from {text.name(path)}. "
        "Check that both should go."
    )


def not_run(problem: str) -> str:
    return f"the old test could not be run: {text.line(problem)}"


def unread(problem: str) -> str:
    return f"this test was red, and heal cannot tell whether it checks less now: {problem}."


def accepted(rule: FindingRule, difference: Difference | None, reason: str, by: str) -> str:
    """With no difference, the finding is the skip gate's."""
    if difference:
        sentences = [f"{_WHAT[difference.kind]}.", *_sides(difference)]
    elif rule == "weakened":
        sentences = ["it has gained a way around its failure."]
    else:
        sentences = ["it was deleted, or one of its rows was."]
    sentences.append(f'Accepted by {text.line(by, 40)}: "{text.line(reason, 1000)}"')
    return " ".join(sentences)


def accepted_now(test: TestId, path: str) -> str:
    return (
        f"accepted the change to {text.name(test)}. "
        f"The reason is staged in {path}: commit it with the change."
    )


def no_skips(test: TestId, heal: str) -> str:
    return (
        f"refused: {text.name(test)} is skipped, and a skip cannot be accepted. Remove the marker. "
        f'To earn a skip: {heal} quarantine {text.shell([test])} --reason "why"'
    )


def only_a_person(test: TestId, heal: str, *, is_stopped: bool) -> str:
    why = "it was stopped" if is_stopped else 'this project has quarantine = "people"'
    return (
        f"refused: only a person can accept a change to {text.name(test)}, since {why}. "
        f"Stop, and ask one to run at a terminal: {accept_command(test, heal)}"
    )


def still_failing(error: str) -> str:
    said = text.line(error, 120) or "with no message"
    return f"it was still failing when it last ran ({said}). Fix it, or say so in your report."
