"""The re-run gate: may this test run now? Each function in `RULES` is a row of the docs' table."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from heal_check.errors import ESCALATE, NOT_RESET, UNCHANGED, USAGE
from heal_check.model.decisions import Ruling
from heal_check.model.entries import Entry, Look, is_failure, is_refusal
from heal_check.model.limits import Limits
from heal_check.model.streak import Streak
from heal_check.policy.state import Request


class Case(NamedTuple):
    """What the rows go by."""

    streak: Streak
    request: Request
    limits: Limits
    last: Entry
    """The latest failure."""
    repeated: Entry | None
    """The failure on this very state, if there is one."""
    others: list[Entry]
    """The reservations of other runs that are still going."""

    def on_this_state(self) -> list[Entry]:
        executed = [e for e in self.streak.entries if "result" in e and not is_refusal(e)]
        return [entry for entry in executed if self.request.matches(entry)]

    def is_capped(self, pending: int = 0) -> bool:
        if self.request.person:
            return False
        return self.streak.charged + pending >= self.limits.max_attempts


def judge(streak: Streak, request: Request, limits: Limits) -> Ruling:
    """The first row that applies decides."""
    others = [entry for entry in streak.events("reserve") if entry.get("run") in request.live]
    last = streak.failures[-1]
    case = Case(streak, request, limits, last, failure_on_state(streak, request), others)
    for rule in RULES:
        ruling = rule(case)
        if ruling:
            return ruling
    return Ruling("attempt", "attempt", earlier=last)


def already_running(case: Case) -> Ruling | None:
    for reservation in case.others:
        if case.request.matches(reservation):
            return Ruling("attempt", "running", UNCHANGED, reservation)
    return None


def visit(case: Case) -> Ruling | None:
    """A commit that the agent only visits runs once, after the cap too."""
    if case.request.visit and not case.repeated:
        return Ruling("attempt", "look", earlier=case.last, look="visit")
    return None


def failing_elsewhere(case: Case) -> Ruling | None:
    if case.repeated or is_concerned(case.streak, case.request):
        return None
    return Ruling("attempt", "elsewhere")


def old_failure(case: Case) -> Ruling | None:
    """An old failure rides along with other tests, after the cap too."""
    request = case.request
    if case.repeated or request.alone or request.state.database == "dirty":
        return None
    if case.streak.is_old and looks_left(case.streak, "old", case.limits):
        return Ruling("attempt", "look", earlier=case.last, look="old")
    return None


def at_the_cap(case: Case) -> Ruling | None:
    if case.is_capped():
        return Ruling("attempt", "cap", ESCALATE, case.repeated or case.last)
    return None


def first_time_alone(case: Case) -> Ruling | None:
    if not case.repeated or not case.request.alone:
        return None
    runs = [entry for entry in case.on_this_state() if entry["kind"] != "verify"]
    if runs and not any(_ran_alone(entry) for entry in runs):
        return Ruling("isolate", "isolate", earlier=case.repeated, look="alone")
    return None


def more_detail(case: Case) -> Ruling | None:
    """It adds an option such as `-vv`, or drops one such as `--silent`."""
    request = case.request
    if not case.repeated or not (request.detail or case.repeated.get("hiding")):
        return None
    runs = case.on_this_state()
    failures = [entry for entry in runs if is_failure(entry)]
    saved = {option for entry in failures for option in entry.get("detail", ())}
    adds_an_option = not saved.issuperset(request.detail)
    drops_an_option = all(hides_more(entry, request.hiding) for entry in failures)
    used = sum(1 for entry in runs if entry.get("look") == "detail")
    if (adds_an_option or drops_an_option) and used < case.limits.free_attempts:
        return Ruling("look", "look", earlier=case.repeated, look="detail")
    return None


def another_order(case: Case) -> Ruling | None:
    """A test that passed alone may be tried after one suspect at a time."""
    preceded_by = case.request.preceded_by
    if not case.repeated or case.request.alone or preceded_by is None:
        return None
    runs = case.on_this_state()
    if any(entry.get("preceded_by") == preceded_by for entry in runs):
        return None
    answer = case.streak.answer or {}
    passed_alone = answer.get("cause") == "order-dependent" or any(
        entry["result"] == "passed" and entry["kind"] in ("isolate", "verify") for entry in runs
    )
    if passed_alone and looks_left(case.streak, "order", case.limits):
        return Ruling("look", "look", earlier=case.repeated, look="order")
    return None


def in_a_loop(case: Case) -> Ruling | None:
    if not case.repeated:
        return None
    for entry in case.streak.budgeted:
        if _is_failed_retry(entry) and case.request.matches(entry):
            return Ruling("attempt", "loop", ESCALATE, case.repeated)
    return None


def retry_for_a_cause(case: Case) -> Ruling | None:
    if not case.repeated or not case.request.cause or case.request.incident_retried:
        return None
    if may_retry(case.streak) and not any(entry.get("rule") == "retry" for entry in case.others):
        return Ruling("retry", "retry", earlier=case.repeated)
    return None


def unchanged(case: Case) -> Ruling | None:
    if case.repeated:
        return Ruling("attempt", "unchanged", UNCHANGED, case.repeated)
    return None


def dirty_database(case: Case) -> Ruling | None:
    if case.request.state.database == "dirty":
        return Ruling("attempt", "dirty", NOT_RESET, case.last)
    return None


def last_attempt_is_reserved(case: Case) -> Ruling | None:
    pending = sum(1 for entry in case.others if entry.get("rule") == "attempt")
    if case.is_capped(pending):
        return Ruling("attempt", "reserved", ESCALATE, case.last)
    return None


def needs_a_hypothesis(case: Case) -> Ruling | None:
    if case.limits.require_hypothesis and not case.request.hypothesis:
        return Ruling("attempt", "hypothesis", USAGE, case.last)
    return None


RULES: tuple[Callable[[Case], Ruling | None], ...] = (
    already_running,
    visit,
    failing_elsewhere,
    old_failure,
    at_the_cap,
    first_time_alone,
    more_detail,
    another_order,
    in_a_loop,
    retry_for_a_cause,
    unchanged,
    dirty_database,
    last_attempt_is_reserved,
    needs_a_hypothesis,
)


def failure_on_state(streak: Streak, request: Request) -> Entry | None:
    """The latest failure on the requested state, unless the test has passed on that state since."""
    for entry in streak.entries[::-1]:
        passed = entry.get("result") == "passed" and entry["kind"] in ("attempt", "retry")
        if passed and request.matches(entry):
            return None
        if is_failure(entry) and request.matches(entry):
            return entry
    return None


def is_concerned(streak: Streak, request: Request) -> bool:
    """Whether the test is failing in this worktree.

    A fresh clone has no history of its own, so it inherits a failure that another clone saw on the
    very commit that both stand on. Otherwise each new machine would get past the cap.
    """
    if streak.failing_in(request.worktree):
        return not request.set_aside
    if streak.events("quarantine"):
        return False
    if any(entry.get("clone") == request.clone for entry in streak.entries):
        return False
    return any(e.get("pristine") and e.get("head") == request.head for e in streak.failures)


def hides_more(failure: Entry, hiding: Sequence[str]) -> bool:
    """Whether a failure's saved output lacks something that a run with these options shows."""
    return not set(failure.get("hiding", ())).issubset(hiding)


def looks_left(streak: Streak, look: Look, limits: Limits) -> bool:
    used = sum(1 for entry in streak.budgeted if entry.get("look") == look)
    return used < limits.free_attempts


def may_retry(streak: Streak) -> bool:
    return not any(entry["kind"] == "retry" for entry in streak.budgeted)


def may_release(streak: Streak, limits: Limits, *, person: bool) -> bool:
    by_agents = sum(1 for entry in streak.events("release") if not entry.get("person"))
    return person or by_agents < limits.agent_releases


def is_stopped(streak: Streak, limits: Limits) -> bool:
    """At the cap, or in a loop."""
    if streak.charged >= limits.max_attempts:
        return True
    return any(_is_failed_retry(entry) for entry in streak.budgeted)


def _is_failed_retry(entry: Entry) -> bool:
    return entry["kind"] == "retry" and is_failure(entry)


def _ran_alone(entry: Entry) -> bool:
    """Older logs have only the number of tests."""
    return entry["kind"] == "isolate" or entry.get("alone", entry.get("width", 1) <= 1)
