"""What the commit gate's rules are given, and what they answer."""

from collections.abc import Collection, Mapping, Sequence
from typing import Literal, NamedTuple

from heal_check.model.ids import TestId
from heal_check.model.source import FindingRule, Level, Mark, Record, TestCase

Reason = Literal[
    "only",
    "disabled",
    "disabled away from CI too",
    "disabled while left out",
    "disabled for subclasses",
    "never runs",
    "shelved",
    "commented out",
    "born disabled",
    "born disabled, and guarded",
    "born disabled, and allowed",
    "weakened",
    "deleted while failing",
    "deleted with code",
    "deleted",
    "baseline grew",
    "malformed record",
    "malformed record, committed",
    "edited record",
    "unearned record",
    "listing removed",
    "unlisted",
    "unparsed",
    "unparsed in the audit",
    "marker in text",
    "expired",
    "no baseline",
    "no log",
]
"""The case of a rule that applies, which is what its message depends on."""


class Ruling(NamedTuple):
    """A finding, before it is put into words."""

    rule: FindingRule
    level: Level
    reason: Reason
    test: TestId | None
    file: str
    line: int = 1
    mark: Mark | None = None
    detail: str = ""


class RecordChange(NamedTuple):
    """A well-formed record of the new tree."""

    record: Record
    earlier: Record | None
    """The base's version of its file, if the change touches that."""
    is_new: bool
    is_contradicted: bool
    """The local log knows its run or its test, and shows no such quarantine."""


class Listings(NamedTuple):
    """What a change does to the records and the baseline."""

    records: Sequence[RecordChange] = ()
    malformed: Mapping[str, str] = {}
    """What is wrong with each changed file that is no valid record."""
    adopted: Collection[TestId] = ()
    """The baseline, in the one commit that has nothing before it."""
    added_lines: Mapping[TestId, int] = {}
    """The baseline's new tests, each with its line."""
    disabled_before: Collection[TestId] = ()
    """Those of them that the base already disabled."""
    delisted: Sequence[tuple[TestCase, Record | None]] = ()
    """Each test that stays disabled, though the change removes its baseline line or this record."""


class Unreadable(NamedTuple):
    """A test file that does not parse."""

    path: str
    line: int
    problem: str
    new_markers: Sequence[tuple[int, str]] = ()
    """The new lines that look like markers, each with its number."""


class Audit(NamedTuple):
    """A look at the whole of the new tree."""

    unexplained: Sequence[TestCase] = ()
    """The disabled tests that no baseline line, record or issue accounts for."""
    malformed: Mapping[str, str] = {}
    unreadable: Sequence[Unreadable] = ()


class Facts(NamedTuple):
    """One change, as far as the rules care."""

    old: Sequence[TestCase] = ()
    new: Sequence[TestCase] = ()
    pairs: Mapping[TestId, TestCase] = {}
    """For each new test's id, the old test that it continues."""
    commented_out: Collection[TestId] = ()
    shelved: Mapping[TestId, str] = {}
    """The old tests whose bodies are still there where nothing runs them, each with where."""
    never_run: Mapping[TestId, Mark] = {}
    """The new tests with a conditional skip that turns out to apply wherever they could run."""
    removed_names: frozenset[bytes] = frozenset()
    """The words that some file of the code under test no longer has."""
    code_changes: bool = False
    """Whether the code under test changes. Like the names, it is found only if a test fails."""
    listings: Listings = Listings()
    unreadable: Sequence[Unreadable] = ()
    audit: Audit = Audit()
    expired: Sequence[Record] = ()
    no_baseline_since: str | None = None
    """With no baseline, the commit that stands in for one."""

    # The config, from the base side.
    mode: str = "evidence"
    born_disabled: str = "error"

    # This worktree.
    by_agent: bool = False
    failing: Collection[TestId] = ()
    streaks: Collection[TestId] = ()
    """The tests with an open streak anywhere."""
    log_problem: str | None = None
