"""Decides which trial comes next, the cheapest first, and what the results add up to.

It runs and reads nothing itself: `RecordedRuns` has the results, and `Facts` the log's side.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from heal_check.diagnosis.explanation import Details, Finding, LeftOut, unknown
from heal_check.diagnosis.history import History
from heal_check.diagnosis.reasoning import outside_causes, search
from heal_check.diagnosis.reasoning.earlier_versions import EarlierVersions
from heal_check.diagnosis.reasoning.recorded_runs import (
    Contradiction,
    Observation,
    OutOfBudget,
    RecordedRuns,
    Trial,
)
from heal_check.model.ids import TestId

RATE_RUNS = 10
"""How often a test is run to measure how flaky it is."""
_PASSING_RUNS = 3
_FAILING_RUNS = 4
"""How many runs an answer rests on when the test passes in none of them."""


class Facts(NamedTuple):
    """What is known before any trial."""

    signature: str | None = None
    """Of the last failure in the log, if there is one."""
    error: str = ""
    refused: Sequence[str] = ()
    missing: Sequence[str] = ()
    written: Sequence[str] = ()
    """The ignored files that the failing run wrote, and that the test depended on."""
    same_state: bool = False
    """Nothing has changed since that failure."""
    other_variables: Sequence[str] = ()
    """The variables that were otherwise in that run. The log has only digests of their values."""
    passed_on_this_state: bool = False
    """The log also has a pass on this state."""
    began_dirty: bool = False
    """That run began on a dirty shared store."""
    dirt: Sequence[str] = ()
    """How the shared stores that the tests use differ from their seeds now."""
    left_by: dict[str, str] | None = None
    preceded_by: Sequence[TestId] = ()
    """The tests that its worker had run before it."""
    beside: Sequence[TestId] = ()
    """That run's other tests: those of other workers, and later ones."""
    usually_after: Sequence[TestId] = ()
    """The tests that come before it when nothing is shuffled, split or left out."""
    whole_suite_before: Sequence[TestId] = ()
    """In a small suite, the same with every earlier file, though nothing points to those."""
    order_is_lost: bool = False
    """Other tests ran with it, and there is no record of which."""
    left_out: Sequence[LeftOut] = ()

    def all_preceded(self, tests: Sequence[TestId]) -> bool:
        """If so, the failing run's shuffle puts them first. Otherwise the source's order may."""
        return set(tests).issubset(self.preceded_by)


class CauseSearch:
    def __init__(self, runs: RecordedRuns, history: History, facts: Facts) -> None:
        self._runs = runs
        self._history = history
        self._facts = facts
        self._alone = Trial(history.tree)
        self._failure: Observation | None = None
        self._left_out = list(facts.left_out)
        self._order_is_lost = facts.order_is_lost
        self._scratch_problem = ""

    def conclude(self) -> Finding:
        try:
            finding = self._explain()
        except Contradiction as contradiction:
            finding = self._flaky(contradiction.trial)
        except OutOfBudget:
            finding = Finding("unknown", {"reason": "budget", "complete": False})
        failure = self._failure
        if failure is None:
            failure = Observation("failed", self._facts.signature or "", self._facts.error)
        common: Details = {
            "error": failure.error,
            "complete": True,
            "tried": {str(step): runs for step, runs in self._runs.steps.items()},
            "left_out": list(dict.fromkeys(self._left_out)),
        }
        is_repeated = self._failure is not None and failure.signature == self._facts.signature
        if self._facts.other_variables and not is_repeated:
            common["variables"] = list(self._facts.other_variables)
        return finding._replace(details=common | finding.details, signature=failure.signature)

    def _explain(self) -> Finding:
        alone = self._run_alone()
        if alone.result == "none":
            return self._has_no_result(alone)
        if alone.passed or self._passes_without_leftovers(alone):
            return self._passes_alone()
        self._failure = alone
        return self._fails_alone(alone)

    def _run_alone(self) -> Observation:
        """In the scratch folder, unless it does something else there than in the working tree."""
        copied = self._runs.run(self._alone, "alone")
        if copied.on_shared_store:
            self._left_out.append("clean stores")
        if copied.passed or copied.signature == self._facts.signature:
            return copied
        if copied.reason in ("skipped", "stores"):
            return copied
        in_place = self._runs.run(Trial(None), "in place")
        if in_place.fails_like(copied.signature) or in_place.reason == copied.reason == "fault":
            return copied
        self._alone = Trial(None)
        self._scratch_problem = copied.error
        return in_place

    def _passes_without_leftovers(self, alone: Observation) -> bool:
        """A polluter's file is still there after the run, so that its victim now fails alone."""
        written = list(self._facts.written)
        if self._facts.preceded_by or self._facts.beside:
            written += [path for path in alone.written if path not in written]
        if not written or self._alone.tree is None:
            return False
        tidy = self._alone._replace(without=tuple(written))
        if not self._runs.run(tidy, "alone").passed:
            return False
        self._alone = tidy
        return True

    def _has_no_result(self, alone: Observation) -> Finding:
        """Shared set-up that breaks keeps a test from starting, and may be a regression too.

        It is never called old, since a runner that is not installed fails on the base as well.
        """
        if alone.reason == "fault" and self._alone.tree is not None:
            earlier = EarlierVersions(self._runs, self._history, self._alone, alone)
            if finding := earlier.regression():
                self._failure = alone
                return finding
        return unknown("no result", alone.error)

    # It fails alone.

    def _fails_alone(self, alone: Observation) -> Finding:
        if finding := self._stale_build(alone) or self._fails_otherwise_in_order(alone):
            return finding
        if finding := self._needs_another(self._facts.usually_after, alone):
            return finding
        self._runs.confirm_up_to(2, self._alone)
        if self._facts.passed_on_this_state:
            self._repeat(self._alone, RATE_RUNS // 2)
        finding = self._look_back(self._alone, alone)
        if finding.cause not in ("old", "new"):
            return finding
        # Running other files is slow and seldom helps, so it gets only a run that is left over.
        if self._runs.steps.total() < _FAILING_RUNS:
            finding = self._needs_another(self._facts.whole_suite_before, alone) or finding
        self._runs.confirm_up_to(_FAILING_RUNS, self._alone)
        return finding

    def _needs_another(self, earlier: Sequence[TestId], alone: Observation) -> Finding | None:
        facts = self._facts
        failed_after_them = facts.same_state and set(earlier) <= set(facts.preceded_by)
        if not earlier or failed_after_them or alone.reason == "broken":
            return None
        if not self._after(earlier).passed:
            return None
        return self._order_dependent(earlier, lambda seen: seen.passed)

    def _stale_build(self, alone: Observation) -> Finding | None:
        if not alone.stale or self._alone.tree is None:
            return None
        fresh = self._alone._replace(rebuilt=tuple(built for built, _ in alone.stale))
        rebuilt = self._runs.run(fresh, "build")
        if rebuilt.passed:
            self._runs.confirm(fresh)
            builds = [{"build": built, "source": source} for built, source in alone.stale]
            return Finding("environment", {"builds": builds})
        if rebuilt.failed:
            self._failure = rebuilt
            return self._look_back(fresh, rebuilt)
        return None

    def _fails_otherwise_in_order(self, alone: Observation) -> Finding | None:
        """A test that needs an earlier one fails alone too, but not as it did in the log."""
        facts = self._facts
        logged = facts.signature or ""
        if not facts.same_state or alone.signature == logged or not facts.preceded_by:
            return None
        in_order = self._after(facts.preceded_by)
        if not in_order.fails_like(logged):
            return None
        self._failure = in_order
        finding = self._order_dependent(facts.preceded_by, lambda seen: seen.fails_like(logged))
        failing = self._alone._replace(before=tuple(finding.details["polluters"]))
        earlier = self._look_back(failing, in_order)
        return earlier if earlier.cause == "regression" else finding

    def _look_back(self, failing: Trial, failure: Observation) -> Finding:
        if failure.reach is None:
            self._left_out.append("reach")
        if failing.tree is not None:
            return EarlierVersions(self._runs, self._history, failing, failure).explain()
        self._left_out.append("other trees")
        if signs := outside_causes.signs(failure.error, failure.refused, failure.missing):
            return Finding("environment", signs)
        problem = f"a copy of the working tree behaves differently: {self._scratch_problem}"
        return unknown("base unusable", problem)

    # It passes alone.

    def _passes_alone(self) -> Finding:
        experiments = [self._polluted, self._dirty_store]
        if self._facts.began_dirty:
            experiments.reverse()
        for experiment in experiments:
            if finding := experiment():
                return finding
        if not self._facts.same_state:
            self._repeat(self._alone, _PASSING_RUNS)
            return unknown("passes")
        return self._failed_only_in_the_log()

    def _polluted(self) -> Finding | None:
        facts = self._facts
        # Another worker's test, or a later file as it is imported, can leave something behind too.
        orders = [facts.preceded_by, [*facts.beside, *facts.preceded_by]]
        if facts.signature is None or facts.order_is_lost:
            orders = [facts.whole_suite_before or facts.usually_after]
        for order in filter(None, orders):
            failure = self._after(order)
            if failure.failed:
                break
        else:
            return None
        self._failure = failure
        return self._order_dependent(order, lambda seen: seen.fails_like(failure.signature))

    def _order_dependent(
        self, order: Sequence[TestId], shows: Callable[[Observation], bool]
    ) -> Finding:
        """`shows` says whether a result is the one that this order brings about."""
        fewest = search.fewest(order, lambda tests: shows(self._after(tests)))
        together = self._alone._replace(before=tuple(fewest))
        # Twice in a row each way, which a test that fails every second or third time cannot do.
        self._runs.confirm(together, together, self._alone, self._alone)
        if len(fewest) > 1:
            # A flaky test seldom leads to one polluter, and easily to several.
            self._runs.confirm(together, together, together, self._alone, self._alone, self._alone)
        self._runs.confirm_up_to(search.runs_for_one_among(len(order)), together, self._alone)
        last = self._runs.seen(together)[-1]
        details: Details = {
            "polluters": fewest,
            "needs_them": last.passed,
            "fails_alone": self._runs.seen(self._alone)[0].failed,
            "rows": list(last.rows),
        }
        return Finding("order-dependent", details)

    def _dirty_store(self) -> Finding | None:
        if not self._facts.dirt:
            return None
        on_dirt = self._alone._replace(dirty=True)
        failure = self._runs.run(on_dirt, "database")
        if not failure.failed:
            return None
        self._failure = failure
        self._runs.confirm(on_dirt, self._alone, self._alone)
        details: Details = {"rows": list(self._facts.dirt), "left_by": self._facts.left_by}
        return Finding("dirty-database", details)

    def _failed_only_in_the_log(self) -> Finding:
        facts = self._facts
        in_place = self._runs.result(Trial(None), "in place")
        if in_place.failed:
            self._failure = in_place
            self._runs.confirm(Trial(None), self._alone, self._alone, Trial(None))
            return Finding("environment", {"leftovers": True})
        signs = outside_causes.signs(facts.error, facts.refused, facts.missing)
        if signs or facts.began_dirty:
            self._repeat(self._alone, _PASSING_RUNS)
            if signs:
                return Finding("environment", signs | {"mended": True})
            if not facts.dirt:
                return Finding("dirty-database", {"rows": [], "left_by": None, "mended": True})
        self._repeat(self._alone, RATE_RUNS - 1)
        if self._order_is_lost:
            return unknown("not repeated")
        return Finding("flaky", _rate(failures=1, passes=self._runs.steps.total()))

    # It does both.

    def _flaky(self, trial: Trial) -> Finding:
        """The rate is measured on the working tree, even if it was another that showed it."""
        measured = trial
        if trial.tree is not None:
            measured = trial._replace(tree=self._alone.tree)
        is_complete = True
        try:
            while len(self._runs.seen(measured)) < RATE_RUNS:
                self._runs.sample(measured, "repeat")
        except OutOfBudget:
            is_complete = False
        seen = self._runs.seen(measured)
        measured_on = None
        if all(each.failed for each in seen) or all(each.passed for each in seen):
            seen = self._runs.seen(trial)
            measured_on = trial.tree
        self._failure = next((each for each in seen if each.failed), self._failure)
        details = _rate(
            failures=sum(each.result in ("failed", "retried") for each in seen),
            passes=sum(each.passed for each in seen),
        )
        details["measured_on"] = measured_on
        details["complete"] = is_complete
        return Finding("flaky", details)

    def _repeat(self, trial: Trial, times: int) -> None:
        while len(self._runs.seen(trial)) < times:
            self._runs.confirm(trial)

    def _after(self, tests: Sequence[TestId]) -> Observation:
        seen = self._runs.result(self._alone._replace(before=tuple(tests)), "order")
        if not seen.in_order:
            self._left_out.append("order")
            self._order_is_lost = True
        return seen


def _rate(failures: int, passes: int) -> Details:
    rate = round(failures / max(failures + passes, 1), 2)
    return {"failures": failures, "passes": passes, "rate": rate}
