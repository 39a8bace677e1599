"""Searches a log for loops: the same test failing on the same state, over and over."""

from collections.abc import Iterable
from typing import TypedDict

from heal_check.model.entries import Entry, is_failure, is_refusal
from heal_check.model.ids import TestId
from heal_check.model.state import State

LOOP = 3


class Loop(TypedDict):
    """A test and a state with LOOP or more failures in one streak."""

    test: TestId
    code_hash: str
    failures: int
    since: str


class FailedRetry(TypedDict):
    """A retry that failed again, after which the gate stopped the loop."""

    test: TestId
    time: str
    cause: str | None


class LoopReport:
    def __init__(self, entries: Iterable[Entry], streak_hours: float) -> None:
        self.loops: list[Loop] = []
        self.stopped: list[FailedRetry] = []
        self.refusals: dict[TestId, int] = {}
        self.saved_seconds = 0.0
        self._streak_seconds = streak_hours * 3600
        self._last_failed: dict[TestId, float] = {}
        # For each test and state: the worktree that first failed on it, and the count.
        self._counts: dict[TestId, dict[tuple[State, str], tuple[str, Loop]]] = {}
        for entry in entries:
            if entry.get("test"):
                self._read(entry)

    def to_json(self) -> dict[str, object]:
        return {
            "loops": self.loops,
            "stopped": self.stopped,
            "refusals": self.refusals,
            "saved_seconds": round(self.saved_seconds, 3),
        }

    def _read(self, entry: Entry) -> None:
        test = entry["test"]
        if is_refusal(entry):
            self.refusals[test] = self.refusals.get(test, 0) + 1
            self.saved_seconds += entry.get("saved") or 0
        elif entry.get("clears", entry.get("result") == "passed"):
            counts = self._counts.get(test, {})
            worktree = entry.get("worktree", "")
            self._counts[test] = {key: row for key, row in counts.items() if row[0] != worktree}
        elif is_failure(entry) and entry["kind"] in ("attempt", "retry"):
            self._count(entry)

    def _count(self, failure: Entry) -> None:
        test = failure["test"]
        pause = abs(failure["at"] - self._last_failed.get(test, failure["at"]))
        if pause > self._streak_seconds:
            del self._counts[test]
        self._last_failed[test] = failure["at"]

        state = State.of(failure)._replace(launcher="")
        if not failure.get("exact"):
            state = state._replace(tree="")
        first = Loop(test=test, code_hash=state.code_hash, failures=0, since=failure["time"])
        counts = self._counts.setdefault(test, {})
        key = (state, failure.get("outside", ""))
        _, loop = counts.setdefault(key, (failure.get("worktree", ""), first))
        loop["failures"] += 1
        if loop["failures"] == LOOP:
            self.loops.append(loop)
        if failure["kind"] == "retry":
            self.stopped.append(
                {"test": test, "time": failure["time"], "cause": failure.get("cause")}
            )
