"""What follows a logged run: telling the agent where it stands, and filing or closing tickets."""

from collections.abc import Sequence

from heal_check import green
from heal_check.attempts import next_steps
from heal_check.errors import HealError
from heal_check.git import history
from heal_check.git.objects import Missing
from heal_check.model.entries import Entry
from heal_check.model.streak import Streak
from heal_check.policy.state import OUTSIDE
from heal_check.rerun import messages, refusals
from heal_check.rerun.gate import Decision, Gate
from heal_check.rerun.results import Logged

_SHOWN = 3


def conclude(gate: Gate, decisions: Sequence[Decision], logged: Logged) -> list[str]:
    """The notes for the agent."""
    context = gate.context
    passed = [each.test for each in logged.outcomes if each.result == "passed"]
    context.tickets.close_all(set(passed).difference(logged.streaks), "the test passes.")
    context.tickets.flush()
    return [
        *_about_the_start(gate, decisions),
        *_about_passes(gate, logged),
        *_about_old_failures(gate, decisions, logged),
        *_about_failures(gate, logged),
    ]


def _about_the_start(gate: Gate, decisions: Sequence[Decision]) -> list[str]:
    notes = []
    waived = [each._replace(ruling=each.observed) for each in decisions if each.observed]
    if waived:
        refusal = refusals.describe(gate, waived, "would have refused", ticket=None)
        notes.append(messages.refusal(refusal))
    attempts = [each for each in decisions if each.ruling.rule == "attempt" and not each.observed]
    if attempts:
        notes.append(messages.changed(_what_changed(gate, attempts[0])))
    limit = gate.context.config.limits.max_attempts
    past_the_cap = [each.streak.test for each in attempts if each.streak.charged >= limit]
    if past_the_cap and gate.context.person:
        notes.append(messages.past_the_cap(past_the_cap))
    return notes


def _what_changed(gate: Gate, decision: Decision) -> dict[str, Sequence[str]]:
    earlier = decision.ruling.earlier or {}
    request = decision.request
    changed: dict[str, Sequence[str]] = dict.fromkeys(request.differences(earlier), ())
    if "environment" in changed:
        changed["environment"] = gate.states.changed_variables(earlier)
    if OUTSIDE in changed:
        changed[OUTSIDE] = request.changed_outside(earlier)
    if "code" in changed:
        try:
            changes = gate.context.differ.changes(earlier["tree"], request.state.tree)
        except Missing:
            changes = []
        changed["code"] = [change.name for change in changes]
    return changed


def _about_passes(gate: Gate, logged: Logged) -> list[str]:
    context = gate.context
    passes = logged.recorded.passes
    notes = []
    visited = [entry["test"] for entry in passes if entry.get("look") == "visit"]
    if visited:
        notes.append(messages.passed_on_a_visit(visited))
    for entry in passes:
        if entry.get("look") == "visit":
            continue
        # A command that simply passes says so itself.
        if entry["subject"] != "command" or not entry["clears"]:
            why = next_steps.why(context, entry["test"])
            notes.append(messages.passed(entry, why))
    notes = notes[:_SHOWN]

    for outcome in logged.outcomes:
        streak = logged.streaks.get(outcome.test)
        if outcome.result in ("skipped", "flaky") and streak:
            if streak.failing_in(context.worktree):
                notes.append(messages.still_failing(outcome.test, outcome.result))

    cleared = [logged.recorded.before[entry["test"]] for entry in passes if entry["clears"]]
    return notes + green.after_run(context, cleared, gate.states.snapshot.tree, logged.uncollected)


def _about_old_failures(gate: Gate, decisions: Sequence[Decision], logged: Logged) -> list[str]:
    tests = [entry["test"] for entry in logged.recorded.failures]
    tests += [decision.streak.test for decision in decisions if decision.is_refused]
    old = sum(1 for test in tests if test in logged.streaks and logged.streaks[test].is_old)
    if not old:
        return []
    base = history.base(gate.context.repo)
    return [messages.old_and_new(len(tests) - old, old, base.name if base else "the base")]


def _about_failures(gate: Gate, logged: Logged) -> list[str]:
    """One note for each incident. Those that are stopped come last, and are never left out."""
    limit = gate.context.config.limits.max_attempts
    ongoing: dict[object, list[Entry]] = {}
    stopped: dict[object, list[Entry]] = {}
    for entry in logged.recorded.failures:
        incident = entry.get("incident", entry["test"])
        is_last = entry["charged"] and logged.streaks[entry["test"]].charged >= limit
        if entry["kind"] == "retry" or is_last:
            stopped.setdefault(incident, []).append(entry)
        else:
            cost = (entry["charged"], entry.get("look"), entry.get("progress"))
            ongoing.setdefault((incident, cost), []).append(entry)

    charged_first = sorted(ongoing.values(), key=lambda entries: not entries[0]["charged"])
    notes = [_failed(gate, logged, entries) for entries in charged_first[:_SHOWN]]
    if len(charged_first) > _SHOWN:
        notes.append(messages.more_incidents(sum(map(len, charged_first[_SHOWN:]))))
    return notes + [_stop(gate, logged, entries) for entries in stopped.values()]


def _failed(gate: Gate, logged: Logged, entries: Sequence[Entry]) -> str:
    streak = logged.streaks[entries[0]["test"]]
    limit = gate.context.config.limits.max_attempts
    why = next_steps.why(gate.context, streak.test)
    is_first = len(streak.failures) == 1
    return messages.failed(
        entries[0], len(entries) - 1, limit - streak.charged, limit, why, is_first
    )


def _stop(gate: Gate, logged: Logged, entries: Sequence[Entry]) -> str:
    from heal_check.attempts import escalation  # Most runs file nothing.

    context = gate.context
    entry = next((each for each in entries if each["test"] == each.get("incident")), entries[0])
    if not context.config.enforce:
        return messages.would_have_stopped(entry, len(entries) - 1)
    streak = logged.streaks[entry["test"]]
    ticket = escalation.file_ticket(context, streak, also=[each["test"] for each in entries])
    quarantine = None
    if context.config.on_loop == "quarantine" and streak.subject == "test":
        quarantine = "\n  ".join(_quarantine(gate, logged.streaks[e["test"]], e) for e in entries)
        streak = context.streaks().get(streak.test, streak)
    steps = next_steps.reading(context, streak, entry) + next_steps.stopped(context, streak, ticket)
    return messages.stopped(entry, len(entries) - 1, quarantine, steps)


def _quarantine(gate: Gate, streak: Streak, entry: Entry) -> str:
    from heal_check.quarantine.create import quarantine

    reason = f"quarantined automatically: it {messages.how_it_stopped(entry)}"
    try:
        return quarantine(gate.context, streak.test, reason)
    except HealError as error:
        return messages.not_quarantined(error)
