"""Where things stand: open streaks and quarantines."""

import time
from typing import NamedTuple

from heal_check.attempts.recovery import recover
from heal_check.context import Context
from heal_check.git.tree import Tree
from heal_check.ledger import lines, output, records
from heal_check.model.source import Record
from heal_check.model.streak import Streak
from heal_check.policy import rerun


class OpenStreak(NamedTuple):
    """One test's current run of failures. The names and their order are public."""

    test: str
    failures: int
    charged: int
    """How many of `max_attempts` are used."""
    max_attempts: int
    stopped: bool
    """At the cap, or in a loop."""
    failing_here: bool
    """Whether it is failing in this worktree."""
    last_failure: str
    """When, in ISO 8601."""
    error: str | None
    log: str | None
    """The file with the last failure's output, if it is on this machine."""
    ticket: str | None
    old: bool = False
    """Whether it is known to fail in the same way on the base."""
    cause: str | None = None
    """The cause that `heal why` last found."""
    explanation: str | None = None
    """That answer in words."""

    def to_json(self) -> dict[str, object]:
        return {
            "test": self.test,
            "failures": self.failures,
            "charged": self.charged,
            "max_attempts": self.max_attempts,
            "stopped": self.stopped,
            "failing_here": self.failing_here,
            "last_failure": self.last_failure,
            "error": self.error,
            "log": self.log,
            "ticket": self.ticket,
            "old": self.old,
            "cause": self.cause,
            "explanation": self.explanation,
        }


def open_streaks(context: Context) -> list[OpenStreak]:
    recover(context)
    streaks = sorted(context.streaks().values(), key=lambda streak: streak.test)
    return [_summary(context, each) for each in streaks if each.entries[-1]["kind"] != "quarantine"]


def quarantines(context: Context) -> tuple[list[Record], dict[str, str]]:
    """The records, oldest first, and what is wrong with those that cannot be read."""
    sound, problems = records.load(Tree.working(context.objects))
    return sorted(sound, key=lambda record: record.created), problems


def is_expired(record: Record) -> bool:
    today = lines.timestamp(time.time()).partition("T")[0]
    return record.expires < today


def _summary(context: Context, streak: Streak) -> OpenStreak:
    limits = context.config.limits
    last = streak.failures[-1]
    answer = streak.answer or {}
    ticket = None
    for entry in streak.events("ticket")[-1:]:
        # The log has the address too, for a ticket that another machine filed.
        ticket = context.tickets.address(entry.get("incident", streak.test)) or entry.get("ticket")
    worktree = context.worktree
    return OpenStreak(
        test=streak.test,
        failures=len(streak.failures),
        charged=min(streak.charged, limits.max_attempts),
        max_attempts=limits.max_attempts,
        stopped=rerun.is_stopped(streak, limits),
        failing_here=streak.failing_in(worktree) and not streak.passed_last_in(worktree),
        last_failure=last["time"],
        error=last.get("error"),
        log=output.locate(context.home, last.get("log")),
        ticket=ticket or context.tickets.address(streak.test),
        old=streak.is_old,
        cause=answer.get("cause"),
        explanation=answer.get("summary"),
    )
