"""The re-run gate: may this test run now, and what does its result cost?"""

from collections.abc import Collection
from typing import NamedTuple

from heal_check.errors import ESCALATE, NOT_RESET, UNCHANGED, USAGE
from heal_check.model.decisions import Ruling
from heal_check.model.entries import Entry, is_failure
from heal_check.model.ids import TestId
from heal_check.model.limits import Limits
from heal_check.model.state import State
from heal_check.model.streak import Streak
from heal_check.policy.state import differences

BROKEN_BUILD = 5
"""More failing tests than this in one run are a broken build, not a loop."""


class Request(NamedTuple):
    state: State
    worktree: str
    clone: str = ""
    head: str | None = None
    alone: bool = False
    cause: bool = False
    hypothesis: bool = False
    person: bool = False
    live: Collection[str] = ()
    """The other runs that hold reservations and are still going."""

    def matches(self, entry: Entry, *, but: Collection[str] = ()) -> bool:
        return all(name in but for name in differences(entry, self.state, self.worktree))


def judge(streak: Streak, request: Request, limits: Limits) -> Ruling:
    """The first matching row decides."""
    failed, last = failure_on_state(streak, request), streak.failures[-1]
    others = [entry for entry in streak.events("reserve") if entry.get("run") in request.live]
    if twin := next(filter(request.matches, others), None):
        return Ruling("attempt", "running", UNCHANGED, twin)
    if not failed and not is_concerned(streak, request):
        return Ruling("attempt", "elsewhere")
    if streak.charged >= limits.max_attempts and not request.person:
        return Ruling("attempt", "cap", ESCALATE, last)
    if failed:
        return _unchanged(streak, request, failed, others)
    if request.state.database == "dirty":
        return Ruling("attempt", "dirty", NOT_RESET, last)
    if (
        streak.charged + sum(e.get("rule") == "attempt" for e in others) >= limits.max_attempts
        and not request.person
    ):
        return Ruling("attempt", "reserved", ESCALATE, last)
    if limits.require_hypothesis and not request.hypothesis:
        return Ruling("attempt", "hypothesis", USAGE, last)
    return Ruling("attempt", "attempt", 0, last)


def _unchanged(streak: Streak, request: Request, failed: Entry, others: list[Entry]) -> Ruling:
    here = [
        entry
        for entry in streak.entries
        if entry.get("result") != "refused" and request.matches(entry)
    ]
    ran_alone = any(
        e["kind"] == "isolate"
        or (e["kind"] != "verify" and is_failure(e) and e.get("width", 1) <= 1)
        for e in here
    )
    if request.alone and not ran_alone and any(entry.get("width", 1) > 1 for entry in here):
        return Ruling("isolate", "isolate", 0, failed)
    if any(e["kind"] == "retry" and is_failure(e) and request.matches(e) for e in streak.budgeted):
        return Ruling("attempt", "loop", ESCALATE, failed)
    if (
        request.cause
        and may_retry(streak)
        and not any(entry.get("rule") == "retry" for entry in others)
    ):
        return Ruling("retry", "retry", 0, failed)
    return Ruling("attempt", "unchanged", UNCHANGED, failed)


def may_retry(streak: Streak) -> bool:
    return not any(entry["kind"] == "retry" for entry in streak.budgeted)


def failure_on_state(streak: Streak, request: Request) -> Entry | None:
    """The latest failure on the requested state, unless the test has passed on that state since."""
    for entry in reversed(streak.entries):
        passed = entry.get("result") == "passed" and entry["kind"] in ("attempt", "retry")
        if (passed or is_failure(entry)) and request.matches(entry):
            return None if passed else entry
    return None


def is_concerned(streak: Streak, request: Request) -> bool:
    """Whether the test is failing in this worktree.

    A fresh clone has no history of its own, so it inherits a failure that another clone saw on the very commit that
    both stand on. Otherwise each new machine would get past the cap.
    """
    if streak.failing_in(request.worktree):
        return True
    fresh = not streak.events("quarantine") and all(
        entry.get("clone") != request.clone for entry in streak.entries
    )
    return fresh and any(
        entry.get("pristine") and entry.get("head") == request.head for entry in streak.failures
    )


def assess_failure(
    streak: Streak | None,
    *,
    is_attempt: bool,
    signature_id: str,
    failing: int,
    fixed: Collection[TestId],
    limits: Limits,
) -> Entry:
    """The log fields that say which attempt a failure is, and whether it is charged."""
    if streak is None:
        return {"attempt": 0, "charged": False, "greens": len(set(fixed))}
    greens, earlier = len({*streak.greens, *fixed}), streak.failures
    number = max(entry.get("attempt") or 0 for entry in earlier)
    if not is_attempt:
        return {"attempt": number, "charged": False, "greens": earlier[-1].get("greens", 0)}
    free_left = (
        sum(entry.get("progress") in ("new error", "broken build") for entry in streak.budgeted)
        < limits.free_attempts
    )
    progress = None
    if greens > earlier[-1].get("greens", 0):
        progress = "another test passed"
    elif free_left and all(entry.get("signature_id") != signature_id for entry in earlier):
        progress = "new error"
    elif free_left and failing > BROKEN_BUILD:
        progress = "broken build"
    return {
        "attempt": number + 1,
        "charged": progress is None,
        "progress": progress,
        "greens": greens,
    }


def assess_pass(streak: Streak, request: Request, kind: str) -> Entry:
    """A pass clears this worktree's failures unless it came on a state that failed, which fixes nothing."""
    but = ("database",) if kind == "verify" else ()
    changed = not any(request.matches(entry, but=but) for entry in streak.failures)
    number = max(entry.get("attempt") or 0 for entry in streak.failures)
    return {"attempt": number + changed, "clears": changed}


def may_release(streak: Streak, limits: Limits, *, person: bool) -> bool:
    return (
        person
        or sum(not entry.get("person") for entry in streak.events("release"))
        < limits.agent_releases
    )


def is_stopped(streak: Streak, limits: Limits) -> bool:
    """At the cap, or in a loop."""
    looped = any(entry["kind"] == "retry" and is_failure(entry) for entry in streak.budgeted)
    return looped or streak.charged >= limits.max_attempts
