"""When a test may be verified, what its results mean, and whether they earn a quarantine."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from heal_check.errors import ESCALATE, UNCHANGED
from heal_check.model.decisions import Ruling
from heal_check.model.entries import FAILURES, Answer, Entry, Purpose, Result, Verdict
from heal_check.model.limits import Limits
from heal_check.model.state import State
from heal_check.model.streak import Streak
from heal_check.policy.rerun import is_concerned
from heal_check.policy.state import Request

MAX_REPEATS = 100
FLAKY_PASSES = 20
"""How many passes in a row lift a test that was quarantined as flaky."""

_CLEAN_COPY = ("database", "leftover files", "timeout")
"""A verification runs on a clean copy, so these do not set its state apart from a run's."""


class Case(NamedTuple):
    """What the rows go by."""

    streak: Streak
    request: Request
    limits: Limits
    purpose: Purpose
    repeats: int
    others: list[Entry]
    """The reservations of other runs that are still going."""

    def on_this_state(self, entries: Sequence[Entry]) -> list[Entry]:
        return [entry for entry in entries if self.request.matches(entry, but=_CLEAN_COPY)]


def judge(
    streak: Streak | None, request: Request, limits: Limits, *, purpose: Purpose, repeats: int
) -> Ruling:
    """The first row that applies decides. `purpose` is the command that asks."""
    if streak is None:
        return Ruling("verify", "first")
    others = [entry for entry in streak.events("reserve") if entry.get("run") in request.live]
    case = Case(streak, request, limits, purpose, repeats, others)
    for rule in RULES:
        ruling = rule(case)
        if ruling:
            return ruling
    return Ruling("verify", "cap", ESCALATE, streak.failures[-1])


def already_verified(case: Case) -> Ruling | None:
    verified: list[Entry] = []
    for entry in case.on_this_state(case.streak.entries):
        if entry["kind"] == "verify" and entry.get("verdict"):
            verified.append(entry)
        elif entry["kind"] in ("attempt", "retry") and entry.get("result") == "passed":
            # An outage has ended since.
            verified = [earlier for earlier in verified if earlier["verdict"] != "fails-clean"]
    if not verified:
        return None
    most_thorough = max(reversed(verified), key=_repeats)
    if _repeats(most_thorough) < case.repeats:
        return None
    return Ruling("verify", "reuse", earlier=most_thorough)


def already_running(case: Case) -> Ruling | None:
    if case.on_this_state(case.others):
        return Ruling("verify", "running", UNCHANGED)
    return None


def recheck_of_a_quarantine(case: Case) -> Ruling | None:
    if case.purpose == "recheck" and case.streak.events("quarantine"):
        return Ruling("verify", "quarantined")
    return None


def already_measured(case: Case) -> Ruling | None:
    if case.repeats > 1 and any(_repeats(entry) > 1 for entry in case.streak.budgeted):
        return Ruling("verify", "measured", UNCHANGED)
    return None


def a_state_that_failed(case: Case) -> Ruling | None:
    if case.on_this_state(case.streak.failures):
        return Ruling("verify", "same state")
    return None


def visit(case: Case) -> Ruling | None:
    if case.request.visit:
        return Ruling("verify", "look", look="visit")
    return None


def within_the_cap(case: Case) -> Ruling | None:
    pending = sum(1 for entry in case.others if entry.get("rule") == "attempt")
    is_capped = case.streak.charged + pending >= case.limits.max_attempts
    if not is_capped or case.request.person or not is_concerned(case.streak, case.request):
        return Ruling("verify", "attempt")
    return None


def last_check(case: Case) -> Ruling | None:
    """`heal verify` has one. So has `heal quarantine`, which could otherwise be out of reach.

    A check that gave no result, as when the file did not compile, is not used up.
    """
    finished = [entry for entry in case.streak.budgeted if entry.get("verdict")]
    used = [entry for entry in (*finished, *case.others) if entry.get("rule") == "last chance"]
    if case.purpose == "quarantine":
        # Older logs name no purpose, but there only a quarantine had such a check.
        used = [entry for entry in used if entry.get("purpose", "quarantine") == "quarantine"]
    if used or case.purpose == "recheck":
        return None
    return Ruling("verify", "last chance")


RULES: tuple[Callable[[Case], Ruling | None], ...] = (
    already_verified,
    already_running,
    recheck_of_a_quarantine,
    already_measured,
    a_state_that_failed,
    visit,
    within_the_cap,
    last_check,
)


def _repeats(entry: Entry) -> int:
    return entry.get("repeats", 1)


def conclude(
    results: Sequence[Result],
    streak: Streak | None,
    request: Request,
    *,
    fails_on_dirt: bool = False,
) -> Verdict:
    """The verdict for the results of one test, run alone on a clean database."""
    failed = [result in FAILURES for result in results]
    if all(failed):
        return "fails-clean"
    if any(failed) or "flaky" in results:
        return "flaky"
    failures = streak.failures if streak else []
    earlier = [entry for entry in failures if request.matches(entry, but=_CLEAN_COPY)]
    if fails_on_dirt or any(entry.get("database") in ("dirty", "drifted") for entry in earlier):
        return "dirty-database"
    if earlier and all(entry.get("width", 1) > 1 for entry in earlier):
        return "order-dependent"
    return "passes"


def earns_quarantine(verdict: Verdict, real_attempts: int, limits: Limits) -> bool:
    if verdict == "fails-clean":
        return real_attempts >= limits.min_real_attempts
    return verdict == "flaky"


def rules_out_quarantine(answer: Answer) -> bool:
    """Whether `heal why` found a cause that is to be mended somewhere else than in this test."""
    if answer.get("cause") == "regression":
        return bool(answer.get("uncommitted"))
    return answer.get("cause") == "order-dependent"


def fails_for_its_environment(verified: Entry, failures: Sequence[Entry]) -> bool:
    """Whether a verification met both an environment and an error that no run has.

    That happens when a variable is forgotten.
    """
    runs = [entry for entry in failures if entry["kind"] != "verify"]
    environments = {State.of(run).environment for run in runs}
    errors = {run.get("signature_id") for run in runs}
    if not runs or verified.get("signature_id") in errors:
        return False
    return State.of(verified).environment not in environments
