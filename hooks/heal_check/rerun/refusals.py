"""Gathers what a refusal has to say: which test, why, and the commands that lead on."""

import time
from collections.abc import Sequence

from heal_check import text
from heal_check.attempts import next_steps
from heal_check.attempts.next_steps import Step
from heal_check.errors import ESCALATE, NOT_RESET, UNCHANGED, USAGE
from heal_check.execution import databases
from heal_check.git.objects import Missing
from heal_check.model.decisions import Ruling
from heal_check.policy import incidents, rerun
from heal_check.rerun.gate import Decision, Gate
from heal_check.rerun.messages import Manner, Refusal

_GRAVEST_FIRST = (ESCALATE, NOT_RESET, UNCHANGED, USAGE)
_STOPPING = ("cap", "loop")


def describe(
    gate: Gate, refused: Sequence[Decision], manner: Manner, *, ticket: str | None
) -> Refusal:
    """One message stands for all the tests, and tells of the gravest."""
    context = gate.context
    first = _gravest(refused)
    ruling = first.ruling
    earlier = ruling.earlier or {}
    limits = context.config.limits
    steps = next_steps.reading(context, first.streak, earlier)
    dirt: list[str] = []
    if first.request.state.database == "dirty" and ruling.rule in ("unchanged", "dirty"):
        reports = databases.dirt(context)
        dirt = databases.describe(reports)
        steps.append(("Reset and run", _again(gate, first, "--reset")))
        if not all(report.owned for report in reports):
            adopt = f"{context.heal} db adopt   # heal did not create this database"
            steps.append(("First, a person", adopt))
    return Refusal(
        manner=manner,
        rule=ruling.rule,
        code=ruling.code,
        test=first.streak.test,
        tests=tuple(decision.streak.test for decision in refused),
        seconds_ago=time.time() - earlier.get("at", 0),
        other_run=earlier.get("run", ""),
        error=earlier.get("error", ""),
        max_attempts=limits.max_attempts,
        limit_is_uncommitted=context.written.limits.max_attempts > limits.max_attempts,
        reformatted=_reformatted(gate, ruling),
        cause=(first.streak.answer or {}).get("summary", ""),
        dirt=dirt,
        steps=steps + _ways_on(gate, first, ticket),
    )


def ensure_tickets(gate: Gate, refused: Sequence[Decision]) -> str | None:
    """See that each stopped incident has its ticket. Returns that of the gravest refusal."""
    stopped = [decision.streak for decision in refused if decision.ruling.rule in _STOPPING]
    if not stopped:
        return None
    from heal_check.attempts import escalation  # Most refusals file nothing.

    addresses = {}
    for leader, members in incidents.by_leader(stopped).items():
        streak = next((member for member in members if member.test == leader), members[0])
        address = escalation.ensure_ticket(gate.context, streak, [each.test for each in members])
        addresses.update({member.test: address for member in members})
    return addresses.get(_gravest(refused).streak.test)


def known_ticket(gate: Gate, refused: Sequence[Decision]) -> str | None:
    return gate.context.tickets.address(_gravest(refused).streak.test)


def _gravest(refused: Sequence[Decision]) -> Decision:
    return min(refused, key=lambda decision: _GRAVEST_FIRST.index(decision.ruling.code))


def _ways_on(gate: Gate, decision: Decision, ticket: str | None) -> list[Step]:
    context = gate.context
    streak = decision.streak
    rule = decision.ruling.rule
    if rule in _STOPPING:
        return next_steps.stopped(context, streak, ticket)
    if rule in ("running", "reserved"):
        return [("See how it ends", f"{context.heal} status")]
    if rule == "hypothesis":
        why = '"what is wrong, and why this change fixes it"'
        return [("Say why", _again(gate, decision, "--hypothesis", why))]
    steps = [("Find the cause", next_steps.why(context, streak.test))]
    if rule == "unchanged" and rerun.may_retry(streak) and not decision.request.incident_retried:
        retry = _again(gate, decision, "--cause", '"what was wrong"')
        steps.append(("Outside cause?", f"{retry}   # once"))
    return steps


def _again(gate: Gate, decision: Decision, flag: str, value: str = "") -> str:
    """The same command, with one more of heal's options."""
    context = gate.context
    options = gate.invocation.options
    command = text.shell(gate.invocation.safe_words(decision.ruling.earlier))
    typed = gate.invocation.environ.get("HEAL_HANDED_OVER")
    if value and typed:
        # The agent typed the runner's own command, and may not be allowed to type any other.
        return f"{context.redact(typed)} --heal-{flag.removeprefix('--')}={value}"
    words = [context.heal, "run", flag]
    if value:
        words.append(value)
    if options.timeout:
        words.append(f"--timeout {options.timeout:g}")
    if options.junit:
        words.append(text.shell(["--junit", options.junit]))
    if options.hypothesis:
        words.append(text.shell(["--hypothesis", options.hypothesis]))
    return " ".join([*words, "--", command])


def _reformatted(gate: Gate, ruling: Ruling) -> list[str]:
    """The files whose edits were too slight to count."""
    then = (ruling.earlier or {}).get("tree")
    now = gate.states.snapshot.tree
    if ruling.rule != "unchanged" or then == now:
        return []
    try:
        return [change.name for change in gate.context.differ.changes(then, now)]
    except Missing:
        return []
