"""Tests as their source declares them, and what the commit gate says about them."""

from typing import Literal, NamedTuple

from heal_check.model.ids import TestId

MarkKind = Literal[
    "skip",  # It is skipped, or expected to fail, wherever it runs.
    "ci",  # The same, on CI only.
    "conditional",  # The same, under a condition that depends on the machine.
    "case",  # A skip in its body singles out one parameter case.
    "only",  # It silences the tests around it.
    "todo",  # It is a placeholder, with nothing to run.
    "config",  # The runner's config or a build tag leaves it out.
    "hidden",  # The runner does not collect it under this name.
    "retry",  # A failure is tried again.
    "return",  # It may return before its end.
    "swallow",  # A handler catches its failure.
    "shadow",  # A second definition has replaced it.
]
Level = Literal["error", "warning"]
FindingRule = Literal[
    "disabled",
    "commented-out",
    "dropped-by-config",
    "only",
    "born-disabled",
    "weakened",
    "expectation-changed",
    "special-cased",
    "accepted",
    "still-failing",
    "deleted-failing",
    "deleted",
    "baseline-grew",
    "bad-record",
    "unlisted",
    "unparsed",
    "expired",
    "no-baseline",
    "no-log",
]
COMPUTED_NAME = "${name}"
"""The last part of the id of a subtest whose name is computed, as from the rows of a table."""
Edit = tuple[int, int, bytes]
"""The start and end of some bytes of a file, and what replaces them."""


class Mark(NamedTuple):
    """Something in the source or the runner's config that keeps a test from an honest result."""

    kind: MarkKind
    line: int
    """0 for a mark that stands in another file."""
    text: str
    """The marker with the comments beside it, which is where a record or an issue is cited."""
    edit: Edit | None = None
    """The edit that lifts it."""
    condition: str = ""
    """What a conditional mark depends on, so that a changed condition is seen as a new mark."""


class TestCase(NamedTuple):
    """A test as the source declares it."""

    id: TestId
    file: str
    line: int
    marks: tuple[Mark, ...] = ()
    body: bytes = b""
    """Its source, for following renames."""
    cases: tuple[str, ...] = ()
    """Labels of its parameter cases."""
    case_of: TestId | None = None
    """The function, if this is one of its parameter cases."""
    rows: tuple[bytes, ...] = ()
    """The source of each row of the table that drives it."""

    def marked(self, *kinds: MarkKind) -> Mark | None:
        """Its first mark of one of these kinds."""
        return next((mark for mark in self.marks if mark.kind in kinds), None)

    @property
    def disabled(self) -> Mark | None:
        return self.marked("skip", "ci")


class Record(NamedTuple):
    """The front matter of a quarantine record."""

    path: str
    test: TestId
    marks: TestId
    """The declaration that carries the marker."""
    verdict: str
    reason: str
    created: str
    expires: str
    run: str
    ticket: str
    approved_by: str = ""

    def front_matter(self) -> dict[str, str]:
        """As a record's file holds it. The names and their order are a stored format."""
        return {
            "test": self.test,
            "marks": self.marks,
            "verdict": self.verdict,
            "reason": self.reason,
            "created": self.created,
            "expires": self.expires,
            "run": self.run,
            "ticket": self.ticket,
            "approved_by": self.approved_by,
        }

    def to_json(self) -> dict[str, str]:
        return {"path": self.path, **self.front_matter()}


class Finding(NamedTuple):
    """One remark of the commit gate."""

    test: TestId | None
    file: str
    line: int
    rule: FindingRule
    level: Level
    message: str

    def to_json(self) -> dict[str, str | int | None]:
        """As `heal check --json` prints it. The names and their order are public."""
        return {
            "test": self.test,
            "file": self.file,
            "line": self.line,
            "rule": self.rule,
            "level": self.level,
            "message": self.message,
        }
