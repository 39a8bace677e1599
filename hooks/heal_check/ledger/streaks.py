"""Folds log entries into the open streaks. Every ledger uses this one fold."""

from typing import Any

from heal_check.model.entries import EXECUTIONS, Entry, is_failure
from heal_check.model.ids import TestId
from heal_check.model.streak import Streak

Streaks = dict[TestId, Streak]


def apply(streaks: Streaks, entry: Entry, hours: float) -> None:
    test, kind = entry.get("test") or "", entry["kind"]
    if kind == "run":
        _end_run(streaks, entry)
    if test in streaks and _expired(streaks[test], entry["at"], hours):
        del streaks[test]
    if test not in streaks:
        if is_failure(entry) and not entry.get("audit"):
            streaks[test] = Streak(test, [entry], [])
        return
    entries = streaks[test].entries
    if kind == "rename":
        moved = streaks.pop(test)
        if target := entry.get("to"):
            streaks.setdefault(target, moved._replace(test=target))
    elif kind == "lift":
        del streaks[test]
    elif entry.get("clears"):
        entries[:] = (
            e
            for e in entries
            if e.get("worktree") != entry.get("worktree")
            or e["kind"] not in (*EXECUTIONS, "reserve")
        )
        if not any(map(is_failure, entries)):
            del streaks[test]
    else:
        entries[:] = (earlier for earlier in entries if not _superseded(earlier, entry))
        entries.append(entry)


def expire(streaks: Streaks, now: float, hours: float) -> None:
    for test in [test for test, streak in streaks.items() if _expired(streak, now, hours)]:
        del streaks[test]


def _expired(streak: Streak, now: float, hours: float) -> bool:
    """The distance counts in both directions, so that a clock set back cannot keep a streak open for ever."""
    executed = (
        e["at"]
        for e in reversed(streak.entries)
        if e["kind"] in EXECUTIONS and e.get("result") != "refused"
    )
    return bool(abs(now - next(executed, 0)) > hours * 3600)


def _superseded(earlier: Entry, entry: Entry) -> bool:
    if earlier["kind"] == "reserve":
        return entry["kind"] in EXECUTIONS and earlier.get("run") == entry.get("run")
    return earlier.get("result") == entry.get("result") == "refused" and earlier.get(
        "worktree"
    ) == entry.get("worktree")


def _end_run(streaks: Streaks, summary: Entry) -> None:
    for streak in streaks.values() if summary.get("reserved") or summary.get("fixed") else ():
        streak.entries[:] = (
            e
            for e in streak.entries
            if e["kind"] != "reserve" or e.get("run") != summary.get("run")
        )
        if streak.failing_in(summary.get("worktree", "")):
            streak.greens.extend(
                test for test in summary.get("fixed") or () if test not in streak.greens
            )


def freeze(streaks: Streaks) -> list[Any]:
    """Plain lists, for a cache or a server."""
    return [list(streak) for streak in streaks.values()]


def thaw(rows: list[Any]) -> Streaks:
    return {row[0]: Streak(*row) for row in rows}
