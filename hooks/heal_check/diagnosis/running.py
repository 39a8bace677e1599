"""Runs the test in one way (a trial), and says what that showed."""

import os
from collections.abc import Sequence

from heal_check import text
from heal_check.context import Context
from heal_check.diagnosis import facts
from heal_check.diagnosis.history import History
from heal_check.diagnosis.reasoning.cause import Facts
from heal_check.diagnosis.reasoning.recorded_runs import Observation, Trial
from heal_check.execution.command import start_of
from heal_check.execution.executor import Executor
from heal_check.execution.results import NoResult, Results
from heal_check.execution.scratch.checkout import NotStored
from heal_check.model import ids
from heal_check.model.entries import FAILURES, Entry, Subject
from heal_check.model.ids import TestId
from heal_check.model.outcomes import Outcome, Reach
from heal_check.runners import signature

_MAX_POLLUTERS = 8
"""After more earlier tests than this, a trial is only a step of the search, and needs no rows."""
_LEAST_TIMEOUT = 60.0
_TIMEOUT_WITHOUT_A_LOG = 600.0


class TrialRunner:
    def __init__(
        self,
        context: Context,
        executor: Executor,
        history: History,
        subject: Subject,
        failure: Entry | None,
        known: Facts,
    ) -> None:
        self._known = known
        self._context = context
        self._failure = failure or Entry()
        self._executor = executor
        self._history = history
        self._subject = subject
        self._timeout = context.config.timeout or _timeout(failure)
        self._is_first = True

    def run(self, trial: Trial) -> Observation:
        test = self._history.test_in(trial.tree)
        self._executor.rebuild(trial.rebuilt)
        overrides: dict[str, bytes | None] = dict.fromkeys(trial.without)
        overrides.update(self._history.without_marker(trial.tree))
        try:
            results = self._executor.run(
                [*trial.before, test],
                trial.tree,
                overrides,
                stores="dirty" if trial.dirty else "copies",
                watch=[test],
                timeout=self._timeout,
                list_rows=0 < len(trial.before) <= _MAX_POLLUTERS,
                shuffled=self._known.all_preceded(trial.before),
            )
        except NotStored as error:
            return Observation("none", error=str(error), reason="foreign")
        rows = [row for other in trial.before for row in results.left.get(other, ())]
        seen = self._result(results, test)._replace(
            in_order=_ran_in_order(results, trial, test),
            rows=list(dict.fromkeys(rows)),
            on_shared_store=bool(results.uncopied),
        )
        if seen.failed and trial.tree and self._is_first:
            stale = self._executor.outdated_builds()
            seen = seen._replace(stale=stale, written=self._written(seen.reach or ()))
        self._is_first = False
        return seen

    def ignored_files_read(self) -> list[str]:
        return self._executor.ignored_files_read()

    def _written(self, paths: Sequence[str]) -> list[str]:
        """The ignored files among these that changed during the failing run.

        Go's probe sees no writes, and no probe sees those of a subprocess.
        """
        began = start_of(self._failure.get("run", ""))
        if began is None:
            return []
        found = []
        for path in paths:
            file = f"{self._context.root}/{path}"
            if os.path.isfile(file) and began <= os.path.getmtime(file) <= self._failure["at"]:
                found.append(path)
        return facts.ignored(self._context, found)

    def _result(self, results: Results, test: TestId) -> Observation:
        try:
            outcome = results.outcome(test)
        except NoResult as error:
            if error.reason == "broken":
                return _failure(_broken(results, test))
            if error.reason == "absent" and not results.is_reported:
                said, _ = signature.from_output(results.output, results.commands[-1].code)
                return Observation(
                    "none", error=f"its runner did not start: {said}", reason="fault"
                )
            return Observation("none", error=str(error), reason=error.reason)
        if self._subject == "file" or outcome.result == "passed":
            return Observation("passed")  # All that is asked of a file is that it loads.
        if outcome.result in FAILURES:
            return _failure(outcome)
        return Observation("retried")


def _broken(results: Results, test: TestId) -> Outcome:
    return next(
        outcome
        for outcome in results.outcomes
        if outcome.broken and (ids.covers(outcome.test, test) or ids.covers(test, outcome.test))
    )


def _failure(outcome: Outcome) -> Observation:
    reach = outcome.reach or Reach(complete=False)
    paths = sorted({*reach.files, *reach.functions, *reach.folders, *reach.missing})
    return Observation(
        "failed",
        signature=outcome.signature,
        error=text.line(outcome.message, 600),
        reason="broken" if outcome.broken else "",
        reach=paths if reach.complete else None,
        refused=sorted(reach.refused),
        missing=sorted(reach.missing),
    )


def _ran_in_order(results: Results, trial: Trial, test: TestId) -> bool:
    """Whether none of the earlier tests started after this one."""
    order = results.order
    starts = [place for place, other in enumerate(order) if ids.covers(test, other)]
    return not starts or set(trial.before).isdisjoint(order[starts[0] :])


def _timeout(failure: Entry | None) -> float:
    """Another version of the code may hang, so no trial goes without a limit."""
    if failure is None:
        return _TIMEOUT_WITHOUT_A_LOG
    if logged := failure.get("state", {}).get("timeout"):
        return float(logged)
    took = failure.get("run_seconds") or failure.get("seconds") or 0.0
    # A run that was killed has already taken longer than someone would wait.
    if failure.get("cut"):
        return max(_LEAST_TIMEOUT, took)
    return max(_LEAST_TIMEOUT, 5 * took)
