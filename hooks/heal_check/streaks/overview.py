"""Where things stand: open streaks and quarantines."""

from __future__ import annotations

import time
from typing import NamedTuple

from heal_check.context import Context
from heal_check.git.tree import Tree
from heal_check.ledger import lines, output, records
from heal_check.model.source import Record
from heal_check.policy import rerun
from heal_check.streaks.recovery import recover


class OpenStreak(NamedTuple):
    """One test's current run of failures."""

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


def open_streaks(context: Context) -> list[OpenStreak]:
    recover(context)
    limits, found = context.config.limits, []
    for test, streak in sorted(context.streaks().items()):
        last, quarantined = streak.failures[-1], streak.entries[-1]["kind"] == "quarantine"
        tickets = [entry.get("ticket") for entry in streak.events("ticket")] or [None]
        if not quarantined:
            found.append(
                OpenStreak(
                    test,
                    len(streak.failures),
                    min(streak.charged, limits.max_attempts),
                    limits.max_attempts,
                    rerun.is_stopped(streak, limits),
                    streak.failing_in(context.worktree),
                    last["time"],
                    last.get("error"),
                    output.locate(context.home, last.get("log")),
                    context.tickets.address(test) or tickets[-1],
                )
            )
    return found


def quarantines(context: Context) -> tuple[list[Record], dict[str, str]]:
    """The records, oldest first, and what is wrong with those that cannot be read."""
    sound, problems = records.load(Tree.working(context.objects))
    return sorted(sound, key=lambda record: record.created), problems


def is_expired(record: Record) -> bool:
    return record.expires < lines.timestamp(time.time())[:10]
