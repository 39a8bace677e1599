"""The commands that a message offers, and how they are laid out."""

from collections.abc import Sequence

from heal_check import text
from heal_check.context import Context
from heal_check.ledger import output
from heal_check.model.entries import Entry
from heal_check.model.streak import Streak
from heal_check.policy import rerun

Step = tuple[str, str]


def layout(lines: Sequence[str], steps: Sequence[Step], closing: str = "") -> str:
    return "\n  ".join(
        [*lines, *(f"{label:<20} {command}" for label, command in steps), *filter(None, [closing])]
    )


def reading(context: Context, streak: Streak, earlier: Entry) -> list[Step]:
    path = output.locate(context.home, earlier.get("log"))
    if path is None:
        return [("See the history", f"{context.heal} log {argument(streak.test)}")]
    return [
        ("Read the failure", f"{context.heal} log {argument(streak.test)} --output"),
        ("Saved output", context.shown(path)),
    ]


def escalation_steps(context: Context, streak: Streak) -> list[Step]:
    from heal_check.streaks import escalation

    heal, test = context.heal, argument(streak.test)
    steps = [("Ticket", escalation.ensure_ticket(context, streak))]
    if "::" in streak.test and not streak.events("quarantine"):
        steps.append(
            (
                "Fixed, or must skip?",
                f'{heal} quarantine {test} --reason "why it cannot be fixed now"   # verifies first',
            )
        )
    who = (
        "Told to go on?"
        if rerun.may_release(streak, context.config.limits, person=context.person)
        else "Only a person can"
    )
    return [*steps, (who, f'{heal} release {test} --reason "who said so, and why"')]


def argument(test: str) -> str:
    return text.shell([test])
