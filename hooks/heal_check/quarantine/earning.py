"""Gathers the evidence that a quarantine needs, and refuses one that lacks it."""

from heal_check import hashing
from heal_check.attempts import escalation, next_steps, real_attempts
from heal_check.context import Context
from heal_check.diagnosis.why import why
from heal_check.errors import HealError, Refused
from heal_check.execution import databases
from heal_check.git.tree import Tree
from heal_check.model.entries import Answer, Entry
from heal_check.model.ids import TestId
from heal_check.model.streak import Streak
from heal_check.policy import rerun, verification
from heal_check.quarantine import messages, verify
from heal_check.stores.project import detection


def earn(context: Context, test: TestId, reason: str) -> Entry:
    """The verification that earns a test its quarantine. Raises Refused."""
    _check_before_running(context, test, reason)
    result = verify.verify(context, test, purpose="quarantine")
    if result.verdict == "order-dependent":
        _check_the_cause(context, test, reason, _diagnose(context, test))
    if result.passed:
        raise Refused(messages.not_needed(verify.explain(context, result)))

    streak = context.streaks().get(test)
    failures = _failures(streak)
    attempts = real_attempts.count(context, streak)
    if not verification.earns_quarantine(result.verdict, attempts, context.config.limits):
        raise _no_attempt(context, test, streak)
    if verification.fails_for_its_environment(result.entry, failures):
        raise Refused(messages.another_environment(test, result.entry["error"]))
    _check_for_a_store(context, failures, flaky=result.verdict == "flaky")
    if result.verdict == "fails-clean":
        _check_the_cause(context, test, reason, _diagnose(context, test))
    return result.entry


def _check_before_running(context: Context, test: TestId, reason: str) -> None:
    """Refuse at once what no verification could earn."""
    limits = context.config.limits
    streak = context.streaks().get(test)
    failures = _failures(streak)
    if any(entry.get("verdict") == "flaky" for entry in failures):
        return
    # The verification that follows is one more failure, if it fails.
    coming_tree = hashing.take(context.repo).tree
    if real_attempts.count(context, streak, coming_tree) < limits.min_real_attempts:
        _check_the_cause(context, test, reason, streak.answer if streak else None)
        raise _no_attempt(context, test, streak)
    # A stopped test is verified whatever else holds, since that may show it to be fixed.
    if not (streak and rerun.is_stopped(streak, limits)):
        _check_for_a_store(context, failures, flaky=False)


def _diagnose(context: Context, test: TestId) -> Answer | None:
    """A cause that cannot be found stands in nobody's way."""
    try:
        return why(context, test, progress=True).answer()
    except HealError:
        return None


def _check_the_cause(context: Context, test: TestId, reason: str, answer: Answer | None) -> None:
    if answer and verification.rules_out_quarantine(answer):
        raise Refused(messages.mend_the_cause(context.heal, test, reason, answer))


def _check_for_a_store(context: Context, failures: list[Entry], *, flaky: bool) -> None:
    """Refuse if the project seems to have a database that heal was not told about."""
    if context.config.databases or context.config.no_databases:
        return
    # A pass and then failures is just how leftover rows look, so this counts against `flaky` too.
    sign = detection.in_failures(context.root, failures, hashing.take(context.repo).leftovers)
    if not sign and not flaky:
        sign = detection.in_project(Tree.working(context.objects))
    if sign:
        raise Refused(messages.seems_to_use_a_database(sign))


def _no_attempt(context: Context, test: TestId, streak: Streak | None) -> Refused:
    dirt = databases.describe(databases.dirt(context))
    steps: list[next_steps.Step] = []
    if streak and dirt:
        steps = next_steps.reading(context, streak, streak.failures[-1])[:1]
    elif streak:
        steps = [("Ticket", escalation.ensure_ticket(context, streak))]
    needed = context.config.limits.min_real_attempts
    failures = _failures(streak)
    return Refused(messages.no_attempt(context.heal, test, needed, failures, dirt, steps))


def _failures(streak: Streak | None) -> list[Entry]:
    if streak is None:
        return []
    return streak.failures
