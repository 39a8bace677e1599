"""What the agent hook says."""

from collections.abc import Mapping

from heal_check import text

_PREFIX = "heal: "
_MAX_TESTS = 10

RELEASE_QUESTION = (
    "heal stopped this test after its last attempt. Should the agent get a fresh budget for it?"
)
ACCEPT_QUESTION = (
    "The agent has changed or deleted a failing test, and wants to record that this is meant. "
    "Is it?"
)
DROP_QUESTION = "This drops the data that heal saved before it reset a database. May it?"
COMMIT_APART = (
    f"{_PREFIX}this shell runs no git hooks, and an earlier part of this command may change what "
    "is committed. Nothing was run. Run that part first, then `git commit` as a command of its "
    "own. Or stop and report it."
)


def bypass(how: str, heal: str) -> str:
    return (
        f"{_PREFIX}{how} switches the commit gate off. Run it without that. If a hook refuses, do "
        f"as it says (`{heal} check --staged` shows why), or stop and report it."
    )


def for_a_person(command: str) -> str:
    return f"{_PREFIX}`{text.line(command, 80)}` is for a person to run. Stop, and ask one."


def no_writing(path: str, heal: str) -> str:
    return (
        f"{_PREFIX}only heal writes to {text.name(path)}. "
        f"To skip a test: {heal} quarantine TEST --reason TEXT. "
        f"To re-enable one: {heal} recheck --lift. "
        f"To read the log: {heal} log. Or stop and report it."
    )


def run_wrapped(command: str) -> str:
    return (
        f"{_PREFIX}tests here run through heal, which remembers failures. "
        f"Run this instead:\n{command}"
    )


def would_refuse(refusal: str) -> str:
    reason = refusal.removeprefix(_PREFIX)
    return f"{_PREFIX}this goes ahead, as enforce = false. It would have been refused: {reason}"


def still_failing(errors: Mapping[str, str], heal: str) -> str:
    """`errors` has the last error of each test."""
    lines = [
        f"{_PREFIX}{text.count(len(errors), 'test')} that you ran in this turn failed when last "
        "run, and your last message does not say so:"
    ]
    for test, error in list(errors.items())[:_MAX_TESTS]:
        lines.append(f"  {text.name(test)}: {text.line(error, 120)}".removesuffix(": "))
    if len(errors) > _MAX_TESTS:
        lines.append(f"  and {len(errors) - _MAX_TESTS} more, which `{heal} status` lists")
    first = text.shell([next(iter(errors))])
    lines.append(
        "Fix the code and run the tests again, or tell the user what still fails. "
        f"To see whether it failed before your work: {heal} why {first}"
    )
    return "\n".join(lines)
