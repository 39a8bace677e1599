"""Decides which failing tests may run. Nothing here writes to the log or files a ticket."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from heal_check.attempts import renames
from heal_check.attempts.states import States
from heal_check.changes.snapshot import Snapshot
from heal_check.ledger import streaks as folding
from heal_check.model.decisions import Ruling
from heal_check.model.entries import DatabaseState, Entry
from heal_check.model.ids import TestId
from heal_check.model.state import State
from heal_check.model.streak import Streak
from heal_check.policy import incidents, rerun
from heal_check.policy.state import OUTSIDE, Request
from heal_check.rerun.invocation import Invocation

Streaks = Mapping[TestId, Streak]


class Decision(NamedTuple):
    streak: Streak
    """As it was when it was judged."""
    ruling: Ruling
    request: Request
    observed: Ruling | None = None
    """The refusal that was waived because the gate is not enforced."""

    @property
    def is_refused(self) -> bool:
        return bool(self.ruling.code)


class Plan(NamedTuple):
    """What is decided before the command starts."""

    upkeep: list[Entry]
    """Entries for the streaks whose tests were renamed or deleted."""
    foreseen: list[Decision]
    """For the tests that have failed under this command, if the runner is as it was then."""
    refused: list[Decision]
    """If there are any, the command does not start."""
    reserved: list[Decision]
    """For the tests that no probe will ask about."""
    replay: Entry | None = None
    """The failure whose saved output answers a refused command."""


class Selected(NamedTuple):
    """The watched tests that a runner is about to run."""

    tests: Sequence[TestId]
    state: State
    alone: bool
    detail: Sequence[str]
    hiding: Sequence[str]
    preceded_by: Mapping[TestId, str]


class Gate:
    def __init__(
        self, invocation: Invocation, snapshot: Snapshot, database: DatabaseState, streaks: Streaks
    ) -> None:
        self.invocation = invocation
        self.context = invocation.context
        self.states = States(
            self.context,
            snapshot,
            invocation.environ,
            streaks.values(),
            database=database,
            timeout=invocation.timeout or 0,
        )

    def plan(self, streaks: Streaks, is_live: Callable[[str], bool]) -> Plan:
        """The step that `heal run` and `would_run` share."""
        upkeep = renames.find_renames(self.context, streaks.values(), self.states.snapshot.tree)
        streaks = self._after(streaks, upkeep)
        gone = renames.without_a_file(self.context, streaks.values())
        upkeep += renames.closing_entries(self.context, gone)

        deleted = {streak.test for streak in gone}
        failures = {
            test: found
            for test, streak in streaks.items()
            if test not in deleted and (found := self._under_this_command(streak))
        }
        judge = _Judge(self, streaks, is_live)
        foreseen = [self._foresee(judge, streaks[test], failures[test][-1]) for test in failures]
        unholdable = [each for each in foreseen if not failures[each.streak.test][-1].get("holds")]
        repeats = [each for each in foreseen if _repeated(each, failures[each.streak.test])]
        if not self._stops_the_command(repeats, unholdable):
            return Plan(upkeep, foreseen, refused=[], reserved=unholdable)

        refused = [decision for decision in foreseen if decision.is_refused]
        answered = next((each for each in repeats if each.is_refused), refused[0])
        own = failures[answered.streak.test]
        replay = self._most_telling(_repeated(answered, own) or own[-1:])
        return Plan(upkeep, foreseen, refused, reserved=[], replay=replay)

    def select(
        self, streaks: Streaks, is_live: Callable[[str], bool], selected: Selected
    ) -> list[Decision]:
        """Judge the tests that a probe asks about from inside the runner."""
        judge = _Judge(self, streaks, is_live)
        decisions = []
        for test in dict.fromkeys(selected.tests):
            if test in streaks:
                request = self.states.request(selected.state, streaks[test])._replace(
                    alone=selected.alone,
                    detail=selected.detail,
                    hiding=selected.hiding,
                    preceded_by=selected.preceded_by.get(test),
                )
                decisions.append(judge.decide(streaks[test], request))
        return decisions

    def _foresee(self, judge: "_Judge", streak: Streak, last: Entry) -> Decision:
        state = self.states.state(last.get("runtime") or {}, self.invocation.launcher)
        request = self.states.request(state, streak)._replace(
            alone=streak.subject != "file" and bool(last.get("alone")),
            detail=self.invocation.detail,
            hiding=self.invocation.hiding,
        )
        return judge.decide(streak, request)

    def _under_this_command(self, streak: Streak) -> list[Entry]:
        """A file that does not load also fails under any other command that names it."""
        invocation = self.invocation
        is_named = streak.subject == "file" and streak.test in invocation.named_places
        return [
            failure
            for failure in streak.failures
            if failure.get("selection") == invocation.selection
            or (is_named and State.of(failure).launcher == invocation.launcher)
        ]

    def _stops_the_command(self, repeats: list[Decision], unholdable: list[Decision]) -> bool:
        if any(decision.is_refused for decision in unholdable):
            return True
        known = self.invocation.known
        if known and known.arguments.writes_report:
            # A replay writes no report. With the tests held back, the runner writes a red one.
            return False
        return bool(repeats) and all(decision.is_refused for decision in repeats)

    def _most_telling(self, failures: Sequence[Entry]) -> Entry:
        """The latest of the failures whose output has the most of the detail that is asked for."""
        wanted = set(self.invocation.detail)
        whole = [each for each in failures if not rerun.hides_more(each, self.invocation.hiding)]
        latest_first = (whole or failures)[::-1]
        return max(latest_first, key=lambda e: len(wanted.intersection(e.get("detail", ()))))

    def _after(self, streaks: Streaks, entries: Iterable[Entry]) -> Streaks:
        """The streaks as they will be once some renames are logged."""
        moved = dict(streaks)
        for entry in entries:
            last_seen = moved[entry["test"]].failures[-1]["at"]
            folding.apply(moved, entry | {"at": last_seen}, self.context.config.limits.streak_hours)
        return moved


class _Judge:
    """Adds the facts that come from other runs and other streaks, and asks the policy."""

    def __init__(self, gate: Gate, streaks: Streaks, is_live: Callable[[str], bool]) -> None:
        self._invocation = gate.invocation
        self._config = gate.context.config
        self._is_live = is_live
        self._retried: set[TestId] = set()
        if self._invocation.options.cause:
            spent = [streak for streak in streaks.values() if not rerun.may_retry(streak)]
            self._retried = set(incidents.by_leader(spent))

    def decide(self, streak: Streak, request: Request) -> Decision:
        options = self._invocation.options
        others = {entry["run"] for entry in streak.events("reserve")} - {self._invocation.run}
        request = request._replace(
            cause=bool(options.cause),
            hypothesis=bool(options.hypothesis),
            live=tuple(filter(self._is_live, others)),
            incident_retried=bool(self._retried) and incidents.leader(streak) in self._retried,
        )
        ruling = rerun.judge(streak, request, self._config.limits)
        if ruling.earlier and not ruling.code:
            # The answer is kept, so that what this run writes is not named as a change later.
            request.changed_outside(ruling.earlier)
        if ruling.code and not self._config.enforce:
            allowed = Ruling("attempt", "attempt", earlier=ruling.earlier)
            return Decision(streak.copy(), allowed, request, observed=ruling)
        return Decision(streak.copy(), ruling, request)


def _repeated(decision: Decision, failures: Sequence[Entry]) -> list[Entry]:
    """The failures on this snapshot, in this environment.

    A change outside the snapshot is left out of the question, so that the test which it frees
    keeps the other tests from refusing the command.
    """
    return [entry for entry in failures if decision.request.matches(entry, but=(OUTSIDE,))]
