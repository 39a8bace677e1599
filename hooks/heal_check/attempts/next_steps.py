"""The commands that a message offers, and how they are laid out."""

from collections.abc import Sequence

from heal_check import text
from heal_check.context import Context
from heal_check.ledger import output
from heal_check.model.entries import Entry
from heal_check.model.streak import Streak
from heal_check.policy import rerun

Step = tuple[str, str]
"""A label, and a command that runs as printed."""


def layout(lines: Sequence[str], steps: Sequence[Step], closing: str = "") -> str:
    rows = [*lines, *(f"{label:<20} {command}" for label, command in steps)]
    if closing:
        rows.append(closing)
    return "\n  ".join(rows)


def argument(test: str) -> str:
    return text.shell([test])


def reading(context: Context, streak: Streak, earlier: Entry) -> list[Step]:
    log = f"{context.heal} log {argument(streak.test)}"
    path = output.locate(context.home, earlier.get("log"))
    if path is None:
        return [("See the history", log)]
    return [("Read the failure", f"{log} --output"), ("Saved output", context.shown(path))]


def why(context: Context, test: str) -> str:
    return f"{context.heal} why {argument(test)}"


def stopped(context: Context, streak: Streak, ticket: str | None) -> list[Step]:
    """What is left to do about a test that is at the cap, or in a loop."""
    heal = context.heal
    test = argument(streak.test)
    limits = context.config.limits
    steps = [("Ticket", ticket)] if ticket else []
    steps.append(("Find the cause", why(context, streak.test)))
    if streak.subject == "test":
        verified = [entry for entry in streak.budgeted if entry.get("verdict")]
        checked = any(entry.get("rule") == "last chance" for entry in verified)
        if streak.charged >= limits.max_attempts and not checked:
            steps.append(("Fixed it?", f"{heal} verify {test}   # the one last check"))
        if not streak.events("quarantine") and not streak.is_old:
            reason = '--reason "why it cannot be fixed now"'
            steps.append(("Must be skipped?", f"{heal} quarantine {test} {reason}"))
    release = f'{heal} release {test} --reason "who said so, and why"'
    if rerun.may_release(streak, limits, person=context.person):
        return [*steps, ("Told to go on?", release)]
    return [*steps, ("Only a person can", release)]
