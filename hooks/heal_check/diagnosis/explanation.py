"""The answer of `heal why`. The names in `Details` are the public fields of its JSON."""

from typing import Any, Literal, NamedTuple, TypedDict

from heal_check.model.entries import Answer
from heal_check.model.ids import TestId

Cause = Literal[
    "regression",
    "old",
    "new",
    "order-dependent",
    "dirty-database",
    "flaky",
    "environment",
    "unknown",
]
Unknown = Literal[
    "passes", "budget", "no result", "no base", "base unusable", "base differs", "not repeated"
]
"""Why there is no cause."""
LeftOut = Literal["order", "other trees", "clean stores", "reach"]
"""An experiment that could not be made."""


class Details(TypedDict, total=False):
    # Every cause.
    error: str
    complete: bool
    """False if the budget ran out. Asking again goes on from there."""
    tried: dict[str, int]
    left_out: list[LeftOut]
    variables: list[str]
    """Those that the failing run had otherwise, if the test did not fail as it did then."""
    # regression, old and new.
    base: str
    base_name: str
    base_error: str
    """How it fails on the base, if it does."""
    passed_on: str
    commit: str | None
    subject: str
    snapshot: str | None
    snapshot_time: str
    uncommitted: bool
    files: list[str]
    diff: str
    # order-dependent and dirty-database.
    polluters: list[TestId]
    needs_them: bool
    """It is the other way round: the test fails alone, and passes after those."""
    fails_alone: bool
    command: str
    rows: list[str]
    left_by: dict[str, str] | None
    # flaky.
    failures: int
    passes: int
    rate: float
    measured_on: str | None
    """The other tree on which it passed and failed, if it did not vary on this one."""
    # environment.
    services: list[str]
    missing: list[str]
    builds: list[dict[str, str]]
    config: list[str]
    leftovers: bool
    """It fails in the working tree, and passes in a fresh copy of it."""
    mended: bool
    """It passes now."""
    # unknown.
    reason: Unknown
    problem: str


class Finding(NamedTuple):
    cause: Cause
    details: Details
    old: bool = False
    """It was seen to fail in the same way on the base."""
    signature: str = ""
    """Of the failure that it explains."""


def unknown(reason: Unknown, problem: str = "") -> Finding:
    return Finding("unknown", {"reason": reason, "problem": problem})


class Explanation(NamedTuple):
    """Why a test fails."""

    test: TestId
    cause: Cause
    summary: str
    """One or two sentences."""
    message: str
    """The summary, with its evidence and the next step."""
    details: Details
    runs: int
    seconds: float
    reused: bool = False
    """Nothing has changed since it was found, so nothing was run."""

    def to_json(self) -> dict[str, Any]:
        return {
            "test": self.test,
            "cause": self.cause,
            "summary": self.summary,
            **self.details,
            "runs": self.runs,
            "seconds": round(self.seconds, 1),
            "reused": self.reused,
        }

    def answer(self) -> Answer:
        """As the log stores it."""
        return {
            "cause": self.cause,
            "summary": self.summary,
            "uncommitted": self.details.get("uncommitted", False),
            "details": {**self.details, "runs": self.runs},
        }
