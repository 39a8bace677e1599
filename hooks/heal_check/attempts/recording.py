"""Turns a run's outcomes into log entries."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from heal_check import languages
from heal_check.attempts.assessing import Assessor, failure_fields, signature_id
from heal_check.attempts.states import States
from heal_check.context import Context
from heal_check.ledger import View
from heal_check.model import ids
from heal_check.model.entries import FAILURES, Entry, Execution, Subject
from heal_check.model.ids import TestId
from heal_check.model.outcomes import Outcome
from heal_check.model.state import State
from heal_check.model.streak import Streak
from heal_check.policy import incidents
from heal_check.redact import HIDDEN
from heal_check.runners.reach import speaks_of_a_refusal

_MAX_FIXED = 20
_KINDS: dict[str, Execution] = {"retry": "retry", "isolate": "isolate"}


class EndedRun(NamedTuple):
    """The first three fields are also saved in the run's folder, in case heal is killed."""

    common: Entry
    """The fields that all of its entries have."""
    sessions: Mapping[str, Entry]
    """Those of each runner process, with "" for the command itself."""
    command: TestId
    """The name under which the command is tracked as a whole."""
    outcomes: Sequence[Outcome]
    summary: Entry
    extras: Mapping[TestId, Entry] = {}
    """Further fields for some of the failures."""


class Recorded(NamedTuple):
    failures: list[Entry]
    passes: list[Entry]
    before: dict[TestId, Streak]
    """The streaks of the tests that passed, as they were."""


def record(context: Context, view: View, run: EndedRun, states: States | None) -> Recorded:
    recorder = _Recorder(context, view.streaks, run, Assessor(context, states))
    passes = recorder.passes()
    before = {entry["test"]: view.streaks[entry["test"]].copy() for entry in passes}
    worktree = run.common["worktree"]
    cleared = [entry["test"] for entry in passes if entry["clears"]]
    fixed = sorted(test for test in cleared if before[test].failing_in(worktree))[:_MAX_FIXED]
    summary: Entry = {**run.common, "kind": "run", **run.summary}
    summary["test"] = None  # type: ignore[typeddict-item]  # The one line that is about no test.
    summary["fixed"] = fixed
    summary["reserved"] = any(recorder.reservation(test) for test in view.streaks)
    logged = view.append(chain(passes, recorder.failures(fixed), [summary]))
    return Recorded(logged[len(passes) : -1], passes, before)


class _Recorder:
    def __init__(
        self, context: Context, streaks: Mapping[TestId, Streak], run: EndedRun, assessor: Assessor
    ) -> None:
        self._context = context
        self._streaks = streaks
        self._run = run
        self._assessor = assessor

    def reservation(self, test: TestId) -> Entry:
        """What the gate ruled for a test before it ran, if it was asked."""
        streak = self._streaks.get(test)
        for entry in streak.events("reserve") if streak else ():
            if entry["run"] == self._run.common["run"]:
                return entry
        return {}

    def passes(self) -> list[Entry]:
        """Only a test with an open streak has its pass logged."""
        worktree = self._run.common["worktree"]
        entries = []
        for outcome in self._run.outcomes:
            streak = self._streaks.get(outcome.test)
            if outcome.result != "passed" or streak is None:
                continue
            entry = self._entry(outcome)
            entry["result"] = "passed"
            kind = _kind(self.reservation(outcome.test))
            if entry.get("look") in ("visit", "old"):
                del entry["look"]  # The result decides whether it was one.
            entry.update(self._assessor.passed(streak, State.of(entry), kind))
            failed_here = any(failure.get("worktree") == worktree for failure in streak.failures)
            if failed_here or streak.failing_in(worktree) or not entry["clears"]:
                entries.append(entry)
        return entries

    def failures(self, fixed: Sequence[TestId]) -> Iterator[Entry]:
        """One at a time, since there may be many thousands, and the ledger copies each."""
        failed = [outcome for outcome in self._run.outcomes if outcome.result in FAILURES]
        leaders = self._leaders(failed)
        for outcome in failed:
            entry = self._failure(outcome, len(failed), fixed)
            if outcome.test in leaders:
                entry["incident"] = leaders[outcome.test]
            yield entry

    def _leaders(self, failed: Sequence[Outcome]) -> dict[TestId, TestId]:
        """For each test that is part of an incident, the test that stands for it."""
        signatures = {outcome.test: outcome.signature for outcome in failed}
        leaders = {}
        for tests in incidents.group(map(_traits, failed)):
            if len(tests) > 1:
                digests = {test: signature_id(signatures[test]) for test in tests}
                leaders.update(
                    dict.fromkeys(tests, incidents.choose_leader(digests, self._streaks))
                )
        return leaders

    @cached_property
    def _cases(self) -> Counter[TestId]:
        """How many cases of each function ran."""
        return Counter(languages.function_of(outcome.test) for outcome in self._run.outcomes)

    def _failure(self, outcome: Outcome, failing: int, fixed: Sequence[TestId]) -> Entry:
        function = languages.function_of(outcome.test)
        entry = self._entry(outcome)
        entry.update(failure_fields(outcome))
        entry.setdefault("alone", entry.get("width", 1) <= self._cases[function])
        if function != outcome.test:
            entry["cases"] = self._cases[function]
        entry["holds"] = bool(entry.get("holds")) and not outcome.broken
        if HIDDEN in outcome.test:
            entry["holds"] = False  # The runner knows it under another name.
        entry["exact"] = outcome.broken
        entry.update(self._run.extras.get(outcome.test, {}))
        cost = self._assessor.failed(
            self._streaks.get(outcome.test),
            State.of(entry),
            outcome,
            _kind(self.reservation(outcome.test)),
            look=entry.pop("look", None),
            alone=entry["alone"],
            failing=failing,
            fixed=fixed,
            totals=entry.get("totals"),
        )
        return entry | cost

    def _entry(self, outcome: Outcome) -> Entry:
        sessions = self._run.sessions
        reservation = self.reservation(outcome.test)
        entry: Entry = {
            **self._run.common,
            "kind": _kind(reservation),
            "test": outcome.test,
            "subject": self._subject(outcome.test),
            **sessions.get(outcome.session, sessions[""]),
        }
        for name in ("look", "alone", "preceded_by", "observed"):
            if name in reservation:
                entry[name] = reservation[name]
        return entry

    def _subject(self, test: TestId) -> Subject:
        if test == self._run.command:
            return "command"
        return "test" if ids.has_name(test) else "file"


def _traits(outcome: Outcome) -> incidents.Failure:
    failure = incidents.Failure(
        outcome.test, languages.function_of(outcome.test), outcome.signature
    )
    if outcome.reach and outcome.reach.refused and speaks_of_a_refusal(outcome.message):
        return failure._replace(services=outcome.reach.refused)
    return failure


def _kind(reservation: Entry) -> Execution:
    if reservation.get("look") in ("detail", "order"):
        return "look"
    return _KINDS.get(reservation.get("rule", ""), "attempt")
