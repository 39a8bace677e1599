"""What a result costs. Only a failed fix is charged: looks are free, and so is progress."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Literal, NamedTuple

from heal_check.model.entries import Entry, Execution, Look, Progress
from heal_check.model.ids import TestId
from heal_check.model.limits import Limits
from heal_check.model.streak import Streak
from heal_check.policy import rerun
from heal_check.policy.state import Request

MANY_FAILURES = 5
"""More failing tests than this in one run are work in progress, and no loop over one test."""
_LIMITED_PROGRESS = ("new error", "further on", "many failures", "broken build")

Edit = Literal["none", "debug output", "outside reach", "change"]
"""What lies between the last failure and this one."""


class Failure(NamedTuple):
    signature_id: str
    kind: Execution = "attempt"
    look: Look | None = None
    """The look that the gate granted before the run."""
    edit: Edit = "change"
    alone: bool = False
    failing: int = 1
    """How many tests failed in the run."""
    fixed: Collection[TestId] = ()
    """The failing tests that the run turned green."""
    position: Sequence[int] = ()
    moved: bool = False
    """It failed at another statement than before, and not at the same one on another line."""
    totals: Mapping[str, float] = {}
    """For a whole command, the numbers in its summary."""


def assess_failure(streak: Streak | None, failure: Failure, limits: Limits) -> Entry:
    """The log fields that say which attempt a failure is, and whether it is charged."""
    if streak is None:
        return {"attempt": 0, "charged": False, "greens": len(set(failure.fixed))}
    number = _last_number(streak)
    greens = len({*streak.greens, *failure.fixed})
    free: Entry = {"attempt": number, "charged": False, "greens": greens}
    if failure.kind == "retry":
        if _is_new_error(streak, failure) and _progress_left(streak, limits):
            # That is no loop, so the retry is given back.
            return free | {"kind": "look", "look": "new error", "progress": "new error"}
        return free
    look = _look(streak, failure, limits)
    if look:
        return free | {"look": look}
    if failure.edit == "none":
        return free
    progress = _progress(streak, failure, greens, limits)
    return {
        "attempt": number + 1,
        "charged": progress is None,
        "progress": progress,
        "greens": greens,
    }


def assess_pass(streak: Streak, request: Request, kind: Execution) -> Entry:
    """A pass clears this worktree's failures, unless it came on a state that failed."""
    number = _last_number(streak)
    but = ("database",) if kind == "verify" else ()
    if any(request.matches(entry, but=but) for entry in streak.failures):
        return {"attempt": number, "clears": False}
    if request.visit:
        # The work that failed has only been put away.
        return {"kind": "look", "look": "visit", "attempt": number, "clears": False}
    return {"attempt": number + 1, "clears": True}


def count_real_attempts(failures: Sequence[Entry], is_real: Callable[[Entry, Entry], bool]) -> int:
    """The most times that, in any one worktree, the test failed again after a real change.

    The change must be real against every earlier failure, so a look's edits are never counted.
    """
    best = 0
    for worktree in {entry.get("worktree") for entry in failures}:
        earlier: list[Entry] = []
        attempts = 0
        for failure in failures:
            if failure.get("worktree") != worktree:
                continue
            is_candidate = bool(earlier) and not failure.get("look")
            if is_candidate and all(is_real(each, failure) for each in earlier):
                attempts += 1
            earlier.append(failure)
        best = max(best, attempts)
    return best


def _last_number(streak: Streak) -> int:
    return max(entry.get("attempt") or 0 for entry in streak.failures)


def _look(streak: Streak, failure: Failure, limits: Limits) -> Look | None:
    if failure.look and failure.look != "old":
        return failure.look
    if failure.edit == "outside reach" and not failure.alone:
        return "outside reach"
    if failure.edit == "debug output" and rerun.looks_left(streak, "debug output", limits):
        return "debug output"
    if failure.look == "old" and not _is_new_error(streak, failure):
        return "old"
    return None


def _progress(streak: Streak, failure: Failure, greens: int, limits: Limits) -> Progress | None:
    if greens > streak.failures[-1].get("greens", 0):
        return "another test passed"
    if _has_better_totals(streak, failure):
        return "better totals"
    if not _progress_left(streak, limits):
        return None
    if _is_new_error(streak, failure):
        return "new error"
    if _is_further_on(streak, failure):
        return "further on"
    if failure.failing > MANY_FAILURES:
        return "many failures"
    return None


def _progress_left(streak: Streak, limits: Limits) -> bool:
    used = sum(1 for entry in streak.budgeted if entry.get("progress") in _LIMITED_PROGRESS)
    return used < limits.free_attempts


def _is_new_error(streak: Streak, failure: Failure) -> bool:
    return all(entry.get("signature_id") != failure.signature_id for entry in streak.failures)


def _is_further_on(streak: Streak, failure: Failure) -> bool:
    """Further than any attempt has come. Debug output shifts lines, so looks set no record."""
    reached = [e["position"] for e in streak.failures if e.get("position") and not e.get("look")]
    return failure.moved and bool(reached) and list(failure.position) > max(reached)


def _has_better_totals(streak: Streak, failure: Failure) -> bool:
    """Better than ever in the streak, so that going back and forth earns nothing."""
    earlier = [e.get("totals", {}) for e in streak.failures if e.get("look") != "visit"]
    for name, value in failure.totals.items():
        seen = [totals[name] for totals in earlier if name in totals]
        if not seen:
            continue
        if name == "failed" and value < min(seen):
            return True
        if name != "failed" and value > max(seen):
            return True
    return False
