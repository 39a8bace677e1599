"""What follows a run: telling the agent where it stands, escalating, and closing tickets."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from heal_check import system, text
from heal_check.errors import HealError
from heal_check.git.objects import Missing
from heal_check.model.entries import Entry
from heal_check.model.ids import TestId
from heal_check.model.outcomes import Outcome
from heal_check.model.streak import Streak
from heal_check.policy import rerun
from heal_check.policy.state import differences
from heal_check.rerun.gate import Decision, Gate
from heal_check.streaks import escalation, next_steps
from heal_check.streaks.recording import Settlement

_SHOWN = 3


def conclude(
    gate: Gate, settled: Settlement, streaks: Mapping[TestId, Streak], outcomes: Sequence[Outcome]
) -> list[str]:
    context, notes = gate.context, []
    allowed = [
        decision for decision in gate.decisions.values() if decision.verdict.rule == "attempt"
    ]
    if allowed:
        notes.append(f"changed since the last failure: {_what_changed(gate, allowed[0])}.")
    if context.person and (
        over := [
            d.streak.test for d in allowed if d.streak.charged >= context.config.limits.max_attempts
        ]
    ):
        notes.append(f"warning: {text.some(over)} is past the cap. An agent would be stopped here.")
    notes += [
        _passed(entry)
        for entry in settled.passes
        if entry["test"] != gate.command_test or entry["kind"] == "retry"
    ][:_SHOWN]
    for outcome in outcomes:
        if (
            outcome.test in streaks
            and streaks[outcome.test].failing_in(context.worktree)
            and outcome.test in gate.decisions
        ):
            if outcome.result in ("skipped", "flaky"):
                how = (
                    "was skipped"
                    if outcome.result == "skipped"
                    else "passed only on the runner's own retry"
                )
                notes.append(
                    f"{text.name(outcome.test)} {how}, so it still counts as failing. Fix it, or report it."
                )
    if system.list_folder(context.home.tickets):
        passed = {
            outcome.test
            for outcome in outcomes
            if outcome.result == "passed" and outcome.test not in streaks
        }
        for test in passed.intersection(context.tickets.open_tests()):
            context.tickets.close(test, "the test passes.")
        context.tickets.flush()
    ongoing = []
    for entry in settled.failures:
        streak = streaks[entry["test"]]
        if entry["kind"] == "retry" or (
            entry["charged"] and streak.charged >= context.config.limits.max_attempts
        ):
            notes.append(_escalate(gate, streak, entry))
        elif entry["attempt"] or entry["kind"] == "isolate" or entry["cut"]:
            ongoing.append(_failed(entry, streak, context.config.limits.max_attempts))
    return notes + ongoing[:_SHOWN]


def _what_changed(gate: Gate, decision: Decision) -> str:
    context, earlier = gate.context, decision.verdict.earlier or {}
    parts = []
    for name in differences(earlier, decision.state, context.worktree):
        details: list[str] = []
        if name == "environment":
            details = gate.states.changed_variables(earlier)
        elif name == "code":
            try:
                details = [
                    change.name
                    for change in context.differ.changes(earlier["tree"], decision.state.tree)
                ]
            except Missing:
                pass
        parts.append(f"{name} ({text.some(details)})" if details else name)
    return "; ".join(parts) or "nothing, but it has passed since"


def _passed(entry: Entry) -> str:
    test = text.name(entry["test"])
    if entry["kind"] == "isolate":
        return (
            f"{test} passes alone, so it is order-dependent. "
            "Find the earlier test whose state it inherits, and fix that."
        )
    if entry["kind"] == "retry":
        return f"{test} passed on its retry with nothing changed: the cause was outside the code, or it is flaky."
    return f"{test} passes." if "::" in test else f"{test} loads again."


def _failed(entry: Entry, streak: Streak, cap: int) -> str:
    test = text.name(entry["test"])
    if entry["kind"] == "isolate":
        return f"{test} fails alone too. Change the code before you run it again."
    if not entry["attempt"]:
        return f"{test}: {entry['error']}. Find out why before you run it again."
    cost = "" if entry["charged"] else f" ({entry['progress']}, so it is free)"
    return f"{test}: attempt {entry['attempt']} failed{cost}. {cap - streak.charged} of {cap} charged attempts left."


def _escalate(gate: Gate, streak: Streak, entry: Entry) -> str:
    context, test = gate.context, text.name(streak.test)
    escalation.file_ticket(context, streak)
    why = (
        "failed again on its one retry. This is a loop"
        if entry["kind"] == "retry"
        else "failed its last attempt"
    )
    lines = [f"{test} {why}."]
    if (
        context.config.on_loop == "quarantine"
        and "::" in streak.test
        and rerun.is_stopped(streak, context.config.limits)
    ):
        from heal_check.quarantine.create import quarantine

        try:
            lines.append(
                quarantine(
                    context, streak.test, f"quarantined automatically: it {why.partition('.')[0]}"
                )
            )
        except HealError as error:
            lines.append(f"It was not quarantined: {error}")
    steps = next_steps.reading(context, streak, entry) + next_steps.escalation_steps(
        context, context.streaks().get(streak.test, streak)
    )
    return next_steps.layout(lines, steps, "Stop now, and report this to a person.")
