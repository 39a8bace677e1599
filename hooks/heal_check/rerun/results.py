"""Logs a finished run, and keeps its output, its order and its failures' reach."""

import os
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from heal_check import hashing
from heal_check.attempts import reach, recording, recovery
from heal_check.changes import snapshot
from heal_check.execution import order
from heal_check.ledger import View, output
from heal_check.model import ids
from heal_check.model.entries import FAILURES, Entry
from heal_check.model.ids import TestId
from heal_check.model.outcomes import Outcome
from heal_check.model.streak import Streak
from heal_check.rerun import changing_ids
from heal_check.rerun.gate import Gate
from heal_check.runners import summaries
from heal_check.runners.process import Finished


class Ended(NamedTuple):
    finished: Finished
    outcomes: Sequence[Outcome]
    held: Collection[TestId]
    order: order.Order


class Logged(NamedTuple):
    recorded: recording.Recorded
    outcomes: Sequence[Outcome]
    streaks: Mapping[TestId, Streak]
    """The open streaks, now that the run is in the log."""
    uncollected: list[Streak]
    """The failing tests that the same command no longer runs."""


def log(gate: Gate, folder: str, sessions: Mapping[str, Entry], ended: Ended) -> Logged:
    context = gate.context
    invocation = gate.invocation
    afterwards = hashing.Early(context.repo)
    counts = _counts(ended.outcomes, invocation.name)
    common = invocation.fields(gate.states)
    common["width"] = counts["passed"] + counts["failed"] + len(ended.held)
    common["run_seconds"] = round(ended.finished.seconds, 3)
    if counts["failed"]:
        finished = ended.finished
        common["log"] = output.save(context.home, invocation.run, finished.output, finished.parts)
        order.save(context, invocation.run, ended.order)
        gate.states.keep_environment()
    if invocation.reports:
        places = [os.path.join(context.cwd, place) for place in invocation.reports.split("\n")]
        common["junit"] = "\n".join(map(context.repo.relative, places))

    with context.ledger.transaction() as view:
        view.append(changing_ids.merges(gate, view.streaks, ended.outcomes, ended.held))
        outcomes = changing_ids.fold(view.streaks, ended.outcomes)
        summary = Entry(exit=ended.finished.code, counts=counts)
        extras = _extras(gate, ended, outcomes)
        run = recording.EndedRun(common, sessions, invocation.name, outcomes, summary, extras)
        recorded = recording.record(context, view, run, gate.states)
        uncollected = _log_left_out(gate, view, ended, outcomes)
        recovery.drop_pending(folder)
        streaks = dict(view.streaks)

    left_behind = afterwards.result()
    if ended.finished.code or common["width"]:
        # What any other command writes, such as a regenerated fixture, is a real change.
        left_behind = left_behind or hashing.take(context.repo)
        snapshot.note_outputs(context.repo, gate.states.snapshot, left_behind)
    output.prune(context.home)
    return Logged(recorded, outcomes, streaks, uncollected)


def _counts(outcomes: Sequence[Outcome], command: TestId) -> dict[str, int]:
    """A file or a command counts when it fails, but its pass is no test's."""
    counts = {"passed": 0, "skipped": 0, "failed": 0}
    for outcome in outcomes:
        if outcome.result in FAILURES:
            counts["failed"] += 1
        elif outcome.result in counts and outcome.test != command and ids.has_name(outcome.test):
            counts[outcome.result] += 1
    return counts


def _extras(gate: Gate, ended: Ended, outcomes: Sequence[Outcome]) -> dict[TestId, Entry]:
    failed = [outcome for outcome in outcomes if outcome.result in FAILURES]
    invocation = gate.invocation
    extras = reach.save(gate.context, invocation.run, gate.states.snapshot.tree, failed)
    reported = {outcome.test for outcome in ended.outcomes}
    for outcome in failed:
        if outcome.test == invocation.name:
            extras[outcome.test] = extras[outcome.test] | {
                "totals": summaries.totals(ended.finished.output)
            }
        elif outcome.test not in reported:
            # It stands for cases that the runner knows under other ids.
            extras[outcome.test] = extras[outcome.test] | {"holds": False}
    return extras


def _log_left_out(
    gate: Gate, view: View, ended: Ended, outcomes: Sequence[Outcome]
) -> list[Streak]:
    """Note the failing tests that the runner skipped or no longer collects. Returns the latter."""
    worktree = gate.context.worktree
    results = {outcome.test: outcome.result for outcome in outcomes}
    cases = Counter(map(ids.function, results))
    ran_to_its_end = not ended.finished.code and not ended.held
    uncollected = []
    entries: list[Entry] = []
    for streak in view.streaks.values():
        if streak.subject != "test" or not streak.failing_in(worktree):
            continue
        if gate.states.visits.is_visit(streak):
            continue
        entry = Entry(kind="left-out", test=streak.test, worktree=worktree)
        entry["tree"] = gate.states.snapshot.tree
        if results.get(streak.test) == "skipped":
            entries.append(entry | {"reason": "skipped"})
        elif streak.test not in results and ran_to_its_end and _was_selected(gate, streak):
            entry["cases"] = cases[ids.function(streak.test)]
            entries.append(entry | {"reason": "not collected"})
            uncollected.append(streak)
    view.append(entries)
    return uncollected


def _was_selected(gate: Gate, streak: Streak) -> bool:
    return any(entry.get("selection") == gate.invocation.selection for entry in streak.failures)
