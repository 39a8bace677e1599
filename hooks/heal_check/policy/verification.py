"""When a test may be verified, what its results mean, and whether they earn a quarantine."""

from collections.abc import Callable, Sequence

from heal_check.errors import ESCALATE, UNCHANGED
from heal_check.model.decisions import Ruling
from heal_check.model.entries import FAILURES, Entry
from heal_check.model.limits import Limits
from heal_check.model.state import State
from heal_check.model.streak import Streak
from heal_check.policy.rerun import Request, is_concerned

MAX_REPEATS = 100
FLAKY_PASSES = 20
"""How many passes in a row lift a test that was quarantined as flaky."""

_CLEAN_COPY = ("database", "leftover files", "timeout")


def judge(
    streak: Streak | None, request: Request, limits: Limits, *, purpose: str, repeats: int
) -> Ruling:
    """`purpose` is the command that asks: verify, quarantine or recheck."""
    if streak is None:
        return Ruling("verify", "first")
    verified: list[Entry] = []
    for entry in (entry for entry in streak.entries if request.matches(entry, but=_CLEAN_COPY)):
        if entry["kind"] == "verify" and entry.get("verdict"):
            verified.append(entry)
        elif (
            entry["kind"] in ("attempt", "retry") and entry.get("result") == "passed"
        ):  # An outage has ended since.
            verified = [earlier for earlier in verified if earlier["verdict"] != "fails-clean"]
    enough = [entry for entry in verified if repeats == 1 or entry.get("repeats", 1) >= repeats]
    if enough:
        return Ruling(
            "verify", "reuse", 0, max(reversed(enough), key=lambda entry: entry.get("repeats", 1))
        )
    others = [entry for entry in streak.events("reserve") if entry.get("run") in request.live]
    if any(request.matches(entry, but=_CLEAN_COPY) for entry in others):
        return Ruling("verify", "running", UNCHANGED)
    if purpose == "recheck" and streak.events("quarantine"):
        return Ruling("verify", "quarantined")
    if repeats > 1 and any(entry.get("repeats", 1) > 1 for entry in streak.budgeted):
        return Ruling("verify", "measured", UNCHANGED)
    if any(request.matches(entry, but=_CLEAN_COPY) for entry in streak.failures):
        return Ruling("verify", "same state")
    pending = sum(entry.get("rule") == "attempt" for entry in others)
    if (
        streak.charged + pending < limits.max_attempts
        or request.person
        or not is_concerned(streak, request)
    ):
        return Ruling("verify", "attempt")
    if purpose == "quarantine" and not any(
        entry.get("rule") == "last chance" for entry in streak.budgeted
    ):
        return Ruling("verify", "last chance")
    return Ruling("verify", "cap", ESCALATE, streak.failures[-1])


def conclude(
    results: Sequence[str], streak: Streak | None, request: Request, *, fails_on_dirt: bool = False
) -> str:
    """The verdict for the results of one test, run alone on a clean database."""
    failed = [result in FAILURES for result in results]
    if "flaky" in results or (any(failed) and not all(failed)):
        return "flaky"
    if any(failed):
        return "fails-clean"
    earlier = [
        entry
        for entry in (streak.failures if streak else ())
        if request.matches(entry, but=_CLEAN_COPY)
    ]
    if fails_on_dirt or any(entry.get("database") in ("dirty", "drifted") for entry in earlier):
        return "dirty-database"
    if earlier and all(entry.get("width", 1) > 1 for entry in earlier):
        return "order-dependent"
    return "passes"


def real_attempts(failures: Sequence[Entry], changes_code: Callable[[str, str], bool]) -> int:
    """The most times that, in any one worktree, the test failed again after a change to code."""
    best = 0
    for worktree in {entry.get("worktree") for entry in failures}:
        distinct: list[str] = []
        for tree in dict.fromkeys(
            entry.get("tree", "") for entry in failures if entry.get("worktree") == worktree
        ):
            if all(changes_code(earlier, tree) for earlier in distinct):
                distinct.append(tree)
        best = max(best, len(distinct) - 1)
    return best


def earns_quarantine(verdict: str, attempts: int, limits: Limits) -> bool:
    return verdict == "flaky" or (verdict == "fails-clean" and attempts >= limits.min_real_attempts)


def fails_for_its_environment(verified: Entry, failures: Sequence[Entry]) -> bool:
    """Whether a verification met both an environment and an error that no run has, as when a variable is forgotten."""
    runs = [entry for entry in failures if entry["kind"] != "verify"]
    return bool(runs) and not any(
        State.of(run).environment == State.of(verified).environment
        or run.get("signature_id") == verified.get("signature_id")
        for run in runs
    )
