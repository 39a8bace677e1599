"""Folds log entries into the open streaks. Every ledger uses this one fold."""

from heal_check.model.entries import EXECUTIONS, Entry, is_failure, is_refusal
from heal_check.model.ids import TestId
from heal_check.model.streak import Streak

Streaks = dict[TestId, Streak]


def apply(streaks: Streaks, entry: Entry, hours: float) -> None:
    test = entry.get("test") or ""
    if entry["kind"] == "run":
        _end_run(streaks, entry)
    if test in streaks and _has_expired(streaks[test], entry["at"], hours):
        del streaks[test]
    if test in streaks:
        _continue(streaks, streaks[test], entry)
    elif is_failure(entry) and not entry.get("audit"):
        streaks[test] = Streak(test, [entry], [])


def expire(streaks: Streaks, now: float, hours: float) -> None:
    for streak in list(streaks.values()):
        if _has_expired(streak, now, hours):
            del streaks[streak.test]


def _continue(streaks: Streaks, streak: Streak, entry: Entry) -> None:
    if entry["kind"] == "rename":
        del streaks[streak.test]
        target = entry.get("to")
        if target:
            streaks.setdefault(target, streak._replace(test=target))
    elif entry["kind"] == "lift":
        del streaks[streak.test]
    elif entry.get("clears"):
        streak.entries[:] = [e for e in streak.entries if not _is_cleared(e, entry)]
        if not streak.failures:
            del streaks[streak.test]
    else:
        streak.entries[:] = [e for e in streak.entries if not _is_superseded(e, entry)]
        streak.entries.append(entry)


def _has_expired(streak: Streak, now: float, hours: float) -> bool:
    for entry in streak.entries[::-1]:
        if entry["kind"] in EXECUTIONS and not is_refusal(entry):
            # The distance counts both ways, so a clock that is set back cannot keep it open.
            return abs(now - entry["at"]) > hours * 3600
    return True


def _is_cleared(earlier: Entry, passed: Entry) -> bool:
    if earlier.get("worktree") != passed.get("worktree"):
        return False
    return earlier["kind"] in (*EXECUTIONS, "reserve", "left-out")


def _is_superseded(earlier: Entry, entry: Entry) -> bool:
    """Whether a later entry says all that the rules need of an earlier one."""
    if earlier["kind"] == "reserve":
        return entry["kind"] in EXECUTIONS and earlier.get("run") == entry.get("run")
    if earlier.get("worktree") != entry.get("worktree"):
        return False
    if earlier["kind"] == entry["kind"] == "left-out":
        return True
    return is_refusal(earlier) and is_refusal(entry)


def _end_run(streaks: Streaks, summary: Entry) -> None:
    """Drop the run's unused reservations, and credit the tests that it turned green."""
    fixed = summary.get("fixed") or []
    if not summary.get("reserved") and not fixed:
        return
    run = summary.get("run")
    for streak in streaks.values():
        kept = [e for e in streak.entries if e["kind"] != "reserve" or e.get("run") != run]
        streak.entries[:] = kept
        if streak.failing_in(summary.get("worktree", "")):
            streak.greens.extend(test for test in fixed if test not in streak.greens)
