"""`heal release`: a fresh budget for a test that was stopped."""

from __future__ import annotations

from heal_check import text
from heal_check.context import Context
from heal_check.errors import Refused
from heal_check.policy import rerun
from heal_check.streaks import escalation, naming, next_steps


def release(context: Context, name: str, reason: str) -> str:
    limits, streaks = context.config.limits, context.streaks()
    test = naming.only(
        name, naming.matching(context, name, streaks), streaks, "with an open streak"
    )
    with context.ledger.transaction() as view:
        streak = view.streaks.get(test)
        if streak is None or not rerun.is_stopped(streak, limits):
            raise Refused(
                f"{text.name(test)} is not stopped, so it needs no release. Change the code, then run it again."
            )
        if not rerun.may_release(streak, limits, person=context.person):
            command = f'{context.heal} release {next_steps.argument(test)} --reason "why"'
            raise Refused(
                f"refused: only a person can release {text.name(test)} now. "
                f"Stop, and ask one to run at a terminal: {command}"
            )
        who = {"agent": context.agent, "person": context.person, "worktree": context.worktree}
        view.append(
            [
                {
                    "kind": "release",
                    "test": test,
                    "reason": text.line(context.redact(reason), 1000),
                    **who,
                }
            ]
        )
    ticket = escalation.file_ticket(context, streak)
    return (
        f"released {text.name(test)}: it has {text.count(limits.max_attempts, 'fresh attempt')}. "
        f"This is noted on {ticket}."
    )
