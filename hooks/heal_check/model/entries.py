"""One line of the log. The field names are a stored format, which docs/formats.md describes."""

from typing import Any, Literal, TypedDict

from heal_check.model.ids import TestId

Execution = Literal["attempt", "retry", "isolate", "look", "verify"]
Event = Literal[
    "run",
    "reserve",
    "ticket",
    "release",
    "rename",
    "quarantine",
    "lift",
    "gone",
    "left-out",
    "old",
    "check",
    "hook",
    "why",
    "green",
    "accept",
]
Kind = Literal[Execution, Event]
Result = Literal["passed", "skipped", "flaky", "failed", "error", "timeout"]
"""`flaky` is a pass that came only on the runner's own retry."""
Subject = Literal["test", "file", "command"]
"""What failed: one test, a file or package that did not load, or a command as a whole."""
DatabaseState = Literal["none", "clean", "drifted", "dirty", "unknown"]
"""`drifted` means that only sequences have moved."""
Verdict = Literal["fails-clean", "dirty-database", "order-dependent", "flaky", "passes", "approved"]
"""What a verification showed. `approved` stands in for one, on a person's word."""
Look = Literal[
    "outside reach", "debug output", "visit", "detail", "alone", "order", "old", "new error"
]
"""Why a run was no attempt at a fix."""
Progress = Literal[
    "another test passed",
    "new error",
    "further on",
    "better totals",
    "many failures",
    "broken build",
]
"""Why a failed attempt was free. `broken build` is what older logs call `many failures`."""
RunRule = Literal[
    "attempt",
    "elsewhere",
    "isolate",
    "look",
    "retry",
    "running",
    "reserved",
    "cap",
    "loop",
    "unchanged",
    "dirty",
    "hypothesis",
]
Purpose = Literal["verify", "quarantine", "recheck"]
"""The command that asks for a verification."""
VerifyRule = Literal["first", "reuse", "quarantined", "measured", "same state", "last chance"]
Rule = Literal[RunRule, VerifyRule]
"""The row of a policy table that decided."""

FAILURES: tuple[Result, ...] = ("failed", "error", "timeout")
EXECUTIONS: tuple[Execution, ...] = ("attempt", "retry", "isolate", "look", "verify")


class Runtime(TypedDict, total=False):
    """What one runner process was like."""

    runner: str
    """Its name in the registry, or `command` where no probe reported."""
    interpreter: str
    options: list[str]
    digest: str
    """Of the options."""
    folder: str
    sites: list[str]
    """The folders of its installed packages."""
    variables: str
    """A digest of the variables that a launcher changed on the way in."""


class Answer(TypedDict, total=False):
    """What `heal why` found."""

    cause: str
    summary: str
    """One or two sentences, for a ticket or a status line."""
    uncommitted: bool
    """The cause is a regression, and the change that brought it is not committed."""
    details: dict[str, Any]
    """The rest of the JSON that `heal why` prints."""


class Entry(TypedDict, total=False):
    # Every line.
    v: int
    id: str
    time: str
    at: float
    """`time` as a number. It is kept in memory only."""
    kind: Kind
    test: TestId
    """Null on the line that sums a run up. For a whole command, it is the command."""
    subject: Subject

    # Who ran what, and where.
    run: str
    agent: str | None
    session: str | None
    """The agent's own id for its conversation."""
    person: bool
    worktree: str
    clone: str
    command: str
    argv: list[str]
    launcher: int
    """How many of the command's words start the runner, if it is started directly."""
    selection: str
    folder: str
    junit: str
    """Where the command writes its reports, from the top of the repository, one place a line."""
    cause: str | None
    hypothesis: str | None
    detail: list[str]
    """The options that asked for more output than usual."""
    hiding: list[str]
    """The options that left out some of the usual output."""
    runtime: Runtime
    alone: bool
    """No other test ran."""
    cases: int
    """How many cases of the test's function ran."""
    holds: bool
    """Whether the runner can hold this test back."""

    # The state.
    head: str | None
    pristine: bool
    tree: str
    code_hash: str
    database: DatabaseState
    state: dict[str, Any]
    exact: bool
    """The test never started, so even a change of layout may be the fix."""
    reach: str
    """Where this machine keeps what the test depended on."""
    outside: str
    """A digest of what lay within its reach and outside the snapshot."""
    partial_reach: bool
    """It may have depended on more than its reach lists."""
    preceded_by: str
    """A digest of the tests that ran before it."""

    # The result.
    result: Result | Literal["refused"]
    signature: str | None
    signature_id: str
    error: str
    frame: str
    """The deepest place in the project's own code that the error passed through."""
    position: list[int]
    totals: dict[str, float]
    log: str | None
    seconds: float
    run_seconds: float
    width: int
    """How many tests the run had."""
    rewritten: bool
    """A hook of the project's reported something else than this failure."""
    cut: bool
    """It was ended from outside, by a timeout or a kill."""

    # What the gate made of it.
    rule: Rule
    attempt: int | None
    charged: bool
    progress: Progress | None
    look: Look
    old: bool
    """It fails in the same way on the base."""
    greens: int
    clears: bool
    exit: int
    saved: float
    """The seconds that a refusal saved."""
    more: int
    """How many further tests the same refusal covers, which have no line of their own."""
    observed: Rule
    """The rule that would have refused this run, were the gate enforced."""
    incident: TestId
    """The test that its incident is named after."""

    # The line that sums a run up.
    counts: dict[str, int]
    fixed: list[TestId]
    reserved: bool
    killed: bool

    # Verifications and events.
    verdict: Verdict
    purpose: Purpose
    repeats: int
    runs: int
    passes: int
    audit: bool
    """It was a recheck, whose failure opens no streak."""
    ticket: str
    reason: str
    to: TestId
    record: str
    marks: TestId
    findings: list[dict[str, Any]]
    """What the commit gate would have refused, were it enforced."""
    digest: str
    answer: Answer
    green: dict[str, Any]
    """How a red test came to pass."""


def is_failure(entry: Entry) -> bool:
    return entry["kind"] in EXECUTIONS and entry.get("result") in FAILURES


def is_refusal(entry: Entry) -> bool:
    return entry.get("result") == "refused"
