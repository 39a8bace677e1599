"""Gathers what a change does to heal's own files: the records and the baseline."""

import os
from collections.abc import Collection

from heal_check import text
from heal_check.context import Context
from heal_check.git.objects import Missing
from heal_check.home import BASELINE
from heal_check.languages import Unparsed
from heal_check.languages.project import Project
from heal_check.ledger import records
from heal_check.model import ids
from heal_check.model.ids import TestId
from heal_check.model.source import Record, TestCase
from heal_check.policy.commit.facts import Facts, Listings, RecordChange


def gather(
    context: Context, base: Project, head: Project, changed: Collection[str], facts: Facts
) -> Listings:
    touched, _ = records.load(base.tree, changed)
    earlier = {record.path: record for record in touched}
    found, problems = records.load(head.tree)
    changes = []
    for record in found:
        before = earlier.get(record.path)
        is_new = record.path in changed and not (before and before.run == record.run)
        is_contradicted = is_new and _is_contradicted(context, record, facts.failing)
        changes.append(RecordChange(record, before, is_new, is_contradicted))
    malformed = {path: problem for path, problem in problems.items() if path in changed}
    listings = Listings(changes, malformed)

    old = _baseline(base)
    new = _baseline(head)
    if base.tree.root is None:
        return listings._replace(adopted=new)
    removed: dict[TestId, Record | None] = {record.marks: record for record in touched}
    if head.tree.blob(BASELINE):
        removed |= dict.fromkeys(old - new)
    still_disabled = [
        (disabled(head, test), removed[test]) for test in sorted(removed.keys() - new)
    ]
    return listings._replace(
        added_lines=_line_numbers(head, new - old),
        disabled_before=[test for test in new - old if _was_disabled(base, test, facts)],
        delisted=[(test, record) for test, record in still_disabled if test],
    )


def _is_contradicted(context: Context, record: Record, failing: Collection[TestId]) -> bool:
    """A log that knows nothing of the test, as on CI, contradicts nothing."""
    if not os.path.exists(context.home.log):
        return False
    candidates = context.ledger.history(record.run.rpartition("-")[2])
    entries = [entry for entry in candidates if entry.get("run") == record.run]
    for entry in entries:
        logged = (entry.get("test"), entry.get("verdict"), entry.get("marks"))
        if entry["kind"] == "quarantine" and logged == (record.test, record.verdict, record.marks):
            return False
    is_failing = any(test == record.test or ids.covers(record.marks, test) for test in failing)
    return bool(entries) or is_failing


def _baseline(project: Project) -> set[TestId]:
    try:
        return records.baseline(project.tree) or set()
    except Missing:
        return set()


def _line_numbers(project: Project, tests: Collection[TestId]) -> dict[TestId, int]:
    rows = text.decode(project.peek(BASELINE)).split("\n")
    numbers = {row: number for number, row in enumerate(rows, 1)}
    return {test: numbers.get(test, 1) for test in tests}


def _was_disabled(base: Project, test: TestId, facts: Facts) -> bool:
    if test in facts.pairs:
        return facts.pairs[test].disabled is not None
    return disabled(base, test) is not None


def disabled(project: Project, test: TestId) -> TestCase | None:
    """The declaration with this very id, if it is disabled."""
    try:
        declared = project.declarations(test)
    except Unparsed:
        return None
    return next((case for case in declared if case.id == test and case.disabled), None)
