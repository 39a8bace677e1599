"""What an acceptance does to the commit gate's findings."""

from collections.abc import Sequence

from heal_check.context import Context
from heal_check.green import memory, messages
from heal_check.green.accept import stored
from heal_check.green.accept.stored import A_PERSON, Acceptance
from heal_check.green.files import Edits
from heal_check.green.memory import Red
from heal_check.model.checks import Difference
from heal_check.model.source import Finding
from heal_check.policy import rerun
from heal_check.policy.green.verdicts import needs_a_person

_COVERED = ("weakened", "special-cased", "deleted-failing", "deleted", "expectation-changed")


def acceptances(context: Context, edits: Edits, reds: Sequence[Red], mode: str) -> list[Acceptance]:
    """Those that a change adds, and that whoever gave them was allowed to give."""
    if not edits.acceptances:
        return []
    added = stored.added(edits.base, edits.head, edits.acceptances)
    return [acceptance for acceptance in added if _is_valid(context, acceptance, reds, mode)]


def covered(
    finding: Finding, difference: Difference | None, accepted: Sequence[Acceptance]
) -> Finding:
    """A finding that an acceptance covers becomes a warning with its reason."""
    if finding.test is None or finding.rule not in _COVERED:
        return finding
    for acceptance in accepted:
        if acceptance.covers(finding.test):
            message = messages.accepted(finding.rule, difference, acceptance.reason, acceptance.by)
            return finding._replace(level="warning", message=message)
    return finding


def is_stopped(context: Context, red: Red) -> bool:
    has_reached_the_cap = red.streak and rerun.is_stopped(red.streak, context.config.limits)
    return red.was_stopped or bool(has_reached_the_cap)


def _is_valid(context: Context, acceptance: Acceptance, reds: Sequence[Red], mode: str) -> bool:
    """Where a person is needed and the test is red here, the log must show that one was there."""
    own = [red for red in reds if acceptance.covers(red.test)]
    if not needs_a_person(is_stopped=any(is_stopped(context, red) for red in own), mode=mode):
        return True
    if not own:
        return acceptance.by == A_PERSON
    logged = memory.recent(context, "accept").get(acceptance.test)
    return bool(
        logged and logged.get("person") and logged["green"].get("token") == acceptance.token
    )
