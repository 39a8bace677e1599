"""Sorts the tests of a change into those that go on, each beside its old self, and those gone."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from heal_check.model import ids
from heal_check.model.ids import TestId
from heal_check.model.source import Mark, MarkKind, Record, TestCase
from heal_check.policy.commit import excuses, tables
from heal_check.policy.commit.facts import Facts

SOFT: tuple[MarkKind, ...] = ("conditional", "retry", "return", "swallow", "shadow")
"""The marks that honest tests have too, and that only a failing one may not gain."""


class TestChange(NamedTuple):
    before: TestCase
    after: TestCase

    @property
    def was_running(self) -> bool:
        return is_running(self.before)

    @property
    def is_no_longer_only_on_ci(self) -> bool:
        """It ran on developers' machines, and now runs nowhere."""
        ran_away_from_ci = not self.was_running and is_running(_away_from_ci(self.before))
        return ran_away_from_ci and self.after.marked("skip") is not None

    def gained(self, *kinds: MarkKind) -> Mark | None:
        """Its first mark of these kinds, if it had none."""
        if self.before.marked(*kinds):
            return None
        return self.after.marked(*kinds)

    def new_soft_marks(self) -> list[Mark]:
        before = Counter(map(_soft_key, self.before.marks))
        gained = Counter(map(_soft_key, self.after.marks)) - before
        return [m for m in self.after.marks if m.kind in SOFT and _soft_key(m) in gained]


class Change:
    """The facts, sorted as the rules need them."""

    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self.born: list[TestCase] = []
        """The tests that are new, or that are collected or given a body for the first time."""
        self.continued: list[TestChange] = []
        self.gone: list[TestCase] = []
        """The running tests, and the failing rows, that the new tree no longer collects."""
        self.focused: list[tuple[TestCase, Mark]] = []
        """The tests with a new `.only`."""
        self.inherited: list[TestChange] = []
        """The tests that only subclasses in other files may run."""
        self._guarded = {test.id for test in facts.old if test.marked("skip", "ci", "conditional")}
        sound = [change for change in facts.listings.records if not excuses.flaw(change)]
        self.records = [change.record for change in sound]
        self.added_records = [change.record for change in sound if change.is_new]

        for test in self._without_inherited_skips():
            self._sort(self._earlier(test), test)
        for change in list(self.continued):
            self._sort_rows(change)
        continued = {test.id for test in facts.pairs.values()}
        for test in facts.old:
            if test.id not in continued and not test.case_of and not self._is_merged(test):
                self._add_gone(test)

    def is_failing(self, *tests: TestCase) -> bool:
        return any(covers_any(test, self.facts.failing) for test in tests)

    def has_streak(self, *tests: TestCase) -> bool:
        return any(covers_any(test, self.facts.streaks) for test in tests)

    def has_record(self, test: TestCase, records: Sequence[Record]) -> bool:
        if self.facts.mode == "people":
            records = [record for record in records if record.approved_by]
        return any(excuses.is_recorded(test, record) for record in records)

    def _without_inherited_skips(self) -> list[TestCase]:
        """The new tests, less the copies that a new subclass gets of an old disabled method."""
        pairs = self.facts.pairs
        kept = {
            excuses.declaration(test)
            for test in self.facts.new
            if test.disabled and test.id in pairs and pairs[test.id].disabled
        }
        return [t for t in self.facts.new if t.id in pairs or excuses.declaration(t) not in kept]

    def _earlier(self, test: TestCase) -> TestCase | None:
        """A case is listed only while it has marks. Without them, it was part of its function."""
        pairs = self.facts.pairs
        if test.id in pairs or test.case_of is None or test.case_of not in pairs:
            return pairs.get(test.id)
        function = pairs[test.case_of]
        label = ids.label(test.id) or ""
        if label in function.cases or function.disabled:
            return function._replace(id=ids.with_label(function.id, label))
        return None

    def _sort(self, before: TestCase | None, test: TestCase) -> None:
        only = test.marked("only")
        if only and not (before and before.marked("only")):
            self.focused.append((test, only))
        if before and before.marked("ci") and self.is_failing(before):
            before = _away_from_ci(before)
            test = _away_from_ci(test)
        if test.marked("hidden"):
            if before and before.marked("hidden"):
                self.inherited.append(TestChange(before, test))
            elif before:
                self._add_gone(before)
        elif before is None or _is_first_run(before, test):
            if not (before and before.disabled):
                self.born.append(test)
        else:
            self.continued.append(TestChange(before, test))

    def _sort_rows(self, change: TestChange) -> None:
        before, after = change
        if not change.was_running or not is_running(after):
            return
        facts = self.facts
        for row in tables.lost_rows(before, after, facts.failing, code_changes=facts.code_changes):
            self.gone.append(before._replace(id=row))
        if self.is_failing(before, after) and change.new_soft_marks():
            return  # Any new skip in its body weakens it.
        for case in _skipped_cases(change):
            if case.before.id not in self._guarded:
                self.continued.append(case)

    def _add_gone(self, test: TestCase) -> None:
        if is_running(test) or (self.is_failing(test) and is_running(_away_from_ci(test))):
            self.gone.append(test)

    def _is_merged(self, test: TestCase) -> bool:
        """Whether a test has become a row of a table that the change adds or extends."""
        for table in self.facts.new:
            if table.rows and table.file == test.file and is_running(table):
                earlier = self.facts.pairs.get(table.id)
                known = earlier.rows if earlier else ()
                new_rows = tuple(row for row in table.rows if row not in known)
                if tables.is_merged(test, table._replace(rows=new_rows)):
                    return True
        return False


def is_running(test: TestCase) -> bool:
    return not test.marked("skip", "ci", "config", "todo", "hidden")


def covers_any(test: TestCase, reported: Collection[TestId]) -> bool:
    return any(ids.covers(test.id, other) for other in reported)


def _is_first_run(before: TestCase, test: TestCase) -> bool:
    gets_a_body = before.marked("todo") and not test.marked("todo")
    return bool(gets_a_body or before.marked("hidden"))


def _away_from_ci(test: TestCase) -> TestCase:
    """A test that only CI skips is a running one where it is failing."""
    return test._replace(marks=tuple(mark for mark in test.marks if mark.kind != "ci"))


def _skipped_cases(change: TestChange) -> Iterator[TestChange]:
    """The cases that ran, and that a new skip in the body singles out."""
    before, after = change
    known = {mark.condition for mark in before.marks if mark.kind == "case"}
    replaces_a_guard = change.new_soft_marks() and _guards(after) <= _guards(before)
    was_understood = known and _guards(before) == 1
    if replaces_a_guard and not was_understood:
        return  # The old guard may have skipped the same cases.
    for mark in after.marks:
        label = mark.condition
        if mark.kind != "case" or label in known:
            continue
        if before.cases.count(label) >= after.cases.count(label):
            skip = mark._replace(kind="skip")
            yield TestChange(
                before._replace(id=tables.case_id(before, label)),
                after._replace(id=tables.case_id(after, label), marks=(skip,)),
            )


def _guards(test: TestCase) -> int:
    return sum(1 for mark in test.marks if mark.kind in ("conditional", "return"))


def _soft_key(mark: Mark) -> tuple[str, str]:
    """What a soft mark has in common with itself after a formatter."""
    if mark.kind == "return":
        return mark.kind, ""
    return mark.kind, re.sub(r"[\s'\"(),;]", "", mark.condition)
