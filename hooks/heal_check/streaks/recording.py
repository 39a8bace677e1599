"""Turns a run's outcomes into log entries.

It needs only what is saved in the run's folder, so a killed run is settled too.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from heal_check import text
from heal_check.ledger import View
from heal_check.model.entries import FAILURES, Entry
from heal_check.model.limits import Limits
from heal_check.model.outcomes import Outcome
from heal_check.model.state import State
from heal_check.model.streak import Streak
from heal_check.policy import rerun
from heal_check.redact import HIDDEN

_MAX_FIXED = 20


class Settlement(NamedTuple):
    failures: list[Entry]
    passes: list[Entry]


def settle(
    view: View,
    common: Entry,
    sessions: Mapping[str, Entry],
    outcomes: Sequence[Outcome],
    limits: Limits,
    summary: Entry,
) -> Settlement:
    """`common` has the fields of the run, and `sessions` those of each runner process, with "" for the command."""
    run, worktree = common["run"], common["worktree"]
    failed = [outcome for outcome in outcomes if outcome.result in FAILURES]
    passes = []
    for outcome in outcomes:
        if outcome.result == "passed" and (streak := view.streaks.get(outcome.test)):
            fields, kind = sessions.get(outcome.session) or sessions[""], _kind(streak, run)
            assessed = rerun.assess_pass(streak, rerun.Request(State.of(fields), worktree), kind)
            if (
                streak.failing_in(worktree)
                or not assessed["clears"]
                or any(e.get("worktree") == worktree for e in streak.failures)
            ):
                passes.append(
                    {
                        **common,
                        "kind": kind,
                        "test": outcome.test,
                        "result": "passed",
                        **fields,
                        **assessed,
                    }
                )
    fixed = [
        entry["test"]
        for entry in passes
        if entry["clears"] and view.streaks[entry["test"]].failing_in(worktree)
    ]
    fixed = sorted(fixed)[:_MAX_FIXED]
    failures = []
    for outcome in failed:
        streak, fields = (
            view.streaks.get(outcome.test),
            sessions.get(outcome.session) or sessions[""],
        )
        kind, entry = _kind(streak, run), failure_fields(outcome)
        # A file that does not collect cannot be held back, so meeting it again unchanged is no attempt.
        request = rerun.Request(State.of(fields), worktree)
        again = outcome.broken and streak and rerun.failure_on_state(streak, request)
        assessed = rerun.assess_failure(
            streak,
            is_attempt=kind == "attempt" and not again,
            signature_id=entry["signature_id"],
            failing=len(failed),
            fixed=fixed,
            limits=limits,
        )
        holds = fields.get("holds", False) and not outcome.broken and HIDDEN not in outcome.test
        failures.append(
            {
                **common,
                "kind": kind,
                **fields,
                **entry,
                **assessed,
                "holds": holds,
                "exact": outcome.broken or fields.get("exact", False),
            }
        )
    reserved = any(_reservation(streak, run) for streak in view.streaks.values())
    view.append(
        [
            *passes,
            *failures,
            {
                **common,
                "kind": "run",
                "test": None,
                **summary,
                "fixed": fixed,
                "reserved": reserved,
            },
        ]
    )
    return Settlement(failures, passes)


def failure_fields(outcome: Outcome) -> Entry:
    return {
        "test": outcome.test,
        "result": outcome.result,
        "signature": outcome.signature,
        "signature_id": text.digest(outcome.signature),
        "error": text.line(outcome.message),
        "seconds": round(outcome.seconds, 3),
        "cut": outcome.signature == outcome.message and outcome.result != "failed",
    }


def _reservation(streak: Streak | None, run: str) -> Entry | None:
    return (
        next((entry for entry in streak.events("reserve") if entry["run"] == run), None)
        if streak
        else None
    )


def _kind(streak: Streak | None, run: str) -> str:
    rule = (_reservation(streak, run) or {}).get("rule")
    return str(rule) if rule in ("retry", "isolate") else "attempt"
