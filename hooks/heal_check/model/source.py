"""Tests as their source declares them, and what the commit gate says about them."""

from typing import NamedTuple

from heal_check.model.ids import TestId


class Mark(NamedTuple):
    """Something in the source or the runner's config that keeps a test from giving an honest result."""

    kind: str
    """skip, ci, case, only, todo, config, hidden, conditional, retry, return, swallow or shadow."""
    line: int
    text: str
    """The marker with the comments beside it, which is where a record or an issue is cited."""
    edit: tuple[int, int, bytes] | None = None
    """Start, end and replacement of the bytes that lift it."""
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

    def marked(self, *kinds: str) -> Mark | None:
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


class Finding(NamedTuple):
    """One remark of the commit gate."""

    test: TestId | None
    file: str
    line: int
    rule: str
    level: str
    message: str
