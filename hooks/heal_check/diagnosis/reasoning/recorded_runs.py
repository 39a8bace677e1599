"""Keeps the result of each run that `heal why` makes, and holds it to its budget.

A *trial* is one way to run the test. The search asks for the same trials in the same order whenever
it gets the same results. So one that was interrupted resumes by starting again, with the recorded
results in place of new runs.
"""

import itertools
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from heal_check import text
from heal_check.model.ids import TestId

Step = Literal[
    "alone", "in place", "order", "database", "build", "base", "history", "files", "hunks", "repeat"
]
"""What a trial is for."""


class Trial(NamedTuple):
    """One way to run the test."""

    tree: str | None
    """A commit or snapshot, in the scratch folder. None is the working tree, where it is."""
    before: tuple[TestId, ...] = ()
    """The tests that run first, in this order."""
    dirty: bool = False
    """It gets copies of the shared stores, and not of their seeds."""
    rebuilt: tuple[str, ...] = ()
    """Ignored build folders that are made again first."""
    without: tuple[str, ...] = ()
    """Ignored files that are taken away first."""

    @property
    def key(self) -> str:
        return text.digest(self.tree, self.dirty, self.rebuilt, self.without, *self.before)


class Observation(NamedTuple):
    """What one run of a trial showed."""

    result: Literal["passed", "failed", "retried", "none"]
    """`retried` is a pass that came only on the runner's own retry."""
    signature: str = ""
    error: str = ""
    """The failure's message, or why there is no result."""
    reason: str = ""
    """`broken` if the test failed before it started. With no result, the reason of `NoResult`."""
    in_order: bool = True
    """Whether the earlier tests really ran first."""
    reach: Sequence[str] | None = None
    """The project's files and packages that it depended on, if that is known."""
    refused: Sequence[str] = ()
    missing: Sequence[str] = ()
    stale: Sequence[Sequence[str]] = ()
    """Each ignored build that it loaded and that is older than a source, with that source."""
    rows: Sequence[str] = ()
    """What the earlier tests left in the stores."""
    on_shared_store: bool = False
    """A store could not be copied."""
    written: Sequence[str] = ()
    """The ignored files that it depended on, and that changed during the failing run."""

    @property
    def passed(self) -> bool:
        return self.result == "passed"

    @property
    def failed(self) -> bool:
        return self.result == "failed"

    def fails_like(self, signature: str) -> bool:
        return self.failed and self.signature == signature


Record = dict[str, list[Observation]]
"""The results of each trial so far, by its key."""


class OutOfBudget(Exception):
    """The search may start no further run."""


class Contradiction(Exception):
    """One trial both passed and failed, so nothing can be searched for."""

    def __init__(self, trial: Trial) -> None:
        super().__init__()
        self.trial = trial


class RecordedRuns:
    def __init__(
        self,
        perform: Callable[[Trial, Step], Observation],
        record: Record,
        max_runs: int,
        is_out_of_time: Callable[[], bool] = lambda: False,
        on_result: Callable[[], object] = lambda: None,
    ) -> None:
        self._perform = perform
        self._record = record
        self._runs_left = max_runs
        self._is_out_of_time = is_out_of_time
        self._on_result = on_result
        self._used: Counter[str] = Counter()
        self.steps: Counter[Step] = Counter()
        """How many runs each step took, recorded ones included."""

    def seen(self, trial: Trial) -> list[Observation]:
        return self._record.get(trial.key, [])[: self._used[trial.key]]

    def sample(self, trial: Trial, step: Step) -> Observation:
        """Run a trial once more, whatever comes of it."""
        key = trial.key
        recorded = self._record.setdefault(key, [])
        if self._used[key] == len(recorded):
            if self._runs_left <= 0 or self._is_out_of_time():
                raise OutOfBudget
            self._runs_left -= 1
            recorded.append(self._perform(trial, step))
            self._on_result()
        self._used[key] += 1
        self.steps[step] += 1
        return recorded[self._used[key] - 1]

    def run(self, trial: Trial, step: Step) -> Observation:
        """Run a trial once more. Raises Contradiction if it has now both passed and failed."""
        observation = self.sample(trial, step)
        results = {each.result for each in self.seen(trial)}
        if "retried" in results or {"passed", "failed"} <= results:
            raise Contradiction(trial)
        return observation

    def result(self, trial: Trial, step: Step) -> Observation:
        """A trial's result, for which it is run only if it has none yet."""
        seen = self.seen(trial)
        return seen[0] if seen else self.run(trial, step)

    def confirm(self, *trials: Trial) -> None:
        """Run trials again, so that a flaky test contradicts itself before it names a culprit."""
        for trial in trials:
            self.run(trial, "repeat")

    def confirm_up_to(self, total_runs: int, *trials: Trial) -> None:
        """Spend what a quick search has saved on further confirmations, by turns."""
        for trial in itertools.cycle(trials):
            if self.steps.total() >= total_runs:
                return
            self.run(trial, "repeat")
