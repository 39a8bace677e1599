"""Audits a log for loops: the same test failing on the same state, over and over."""

from collections.abc import Iterable
from typing import NamedTuple

from heal_check.model.entries import Entry, is_failure
from heal_check.model.ids import TestId
from heal_check.model.state import State

LOOP = 3


class Audit(NamedTuple):
    loops: list[Entry]
    """One for each test and state with LOOP or more failures in a streak."""
    stopped: list[Entry]
    """Retries that failed again, after which the gate stopped the loop."""
    refusals: dict[TestId, int]
    saved_seconds: float


def audit(entries: Iterable[Entry], streak_hours: float) -> Audit:
    streaks: dict[TestId, list[Entry]] = {}
    last_seen: dict[TestId, float] = {}
    loops, stopped, refusals, saved = [], [], dict[TestId, int](), 0.0
    for entry in entries:
        test = entry.get("test") or ""
        if entry.get("result") == "refused":
            if test:
                refusals[test] = refusals.get(test, 0) + 1
                saved += entry.get("saved") or 0
        elif entry.get("clears") or (entry.get("result") == "passed" and "clears" not in entry):
            streaks[test] = [
                group
                for group in streaks.get(test, ())
                if group["worktree"] != entry.get("worktree")
            ]
        elif is_failure(entry) and entry["kind"] in ("attempt", "retry"):
            if abs(entry["at"] - last_seen.get(test, entry["at"])) > streak_hours * 3600:
                del streaks[test]
            last_seen[test] = entry["at"]
            state = State.of(entry)._replace(
                tree=entry.get("tree", "") if entry.get("exact") else "", launcher=""
            )
            group = next(
                (group for group in streaks.setdefault(test, []) if group["state"] == state), None
            )
            if group is None:
                found = {
                    "test": test,
                    "code_hash": state.code_hash,
                    "failures": 0,
                    "since": entry["time"],
                }
                streaks[test].append(
                    group := {"state": state, "worktree": entry.get("worktree"), "found": found}
                )
            group["found"]["failures"] += 1
            loops += [group["found"]] * (group["found"]["failures"] == LOOP)
            stopped += [{"test": test, "time": entry["time"], "cause": entry.get("cause")}] * (
                entry["kind"] == "retry"
            )
    return Audit(loops, stopped, refusals, round(saved, 3))
