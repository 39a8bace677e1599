"""`heal recheck`: do the disabled tests still need to be?"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from heal_check import system, text
from heal_check.commit import inventory
from heal_check.context import Context
from heal_check.errors import HealError, UsageError
from heal_check.languages.project import Project, lift
from heal_check.ledger import records
from heal_check.model.ids import TestId, covers
from heal_check.model.source import Record, TestCase
from heal_check.policy.verification import FLAKY_PASSES
from heal_check.quarantine import verify
from heal_check.streaks import lifting, naming, overview
from heal_check.streaks.recovery import recover


class Rechecked(NamedTuple):
    test: TestId
    verdict: str | None
    """None if the test gave no result."""
    passes: bool
    expired: bool
    note: str = ""
    lifted: bool = False


def recheck(
    context: Context,
    name: str | None,
    *,
    lift_passing: bool,
    progress: Callable[[Rechecked], object],
) -> list[Rechecked]:
    recover(context)
    project = context.project()
    disabled = inventory.disabled_tests(context, project)[0]
    by_mark = {record.marks: record for record in records.load(project.tree)[0]}
    if name:
        ids = {test.id: test for test in disabled} | {
            by_mark[test.id].test: test for test in disabled if test.id in by_mark
        }
        disabled = [
            ids[naming.only(name, naming.matching(context, name, ids), ids, "that is disabled")]
        ]
    results = []
    for test in disabled:
        results.append(_recheck(context, test, by_mark.get(test.id)))
        progress(results[-1])
    if lift_passing:
        lifted = _lift(
            context,
            [test for test, result in zip(disabled, results, strict=True) if result.passes],
            by_mark,
        )
        results = [result._replace(lifted=result.test in lifted) for result in results]
    return results


def _recheck(context: Context, test: TestCase, record: Record | None) -> Rechecked:
    expired = record is not None and overview.is_expired(record)
    repeats = FLAKY_PASSES if record and record.verdict == "flaky" else 1
    try:
        result = verify.verify(context, test.id, repeats=repeats, purpose="recheck")
    except HealError as error:
        if isinstance(error, UsageError) and "databases." in str(error):
            raise
        return Rechecked(test.id, None, False, expired, str(error))
    return Rechecked(
        test.id, result.verdict, result.passed, expired, text.line(result.entry.get("error") or "")
    )


def _lift(context: Context, passing: list[TestCase], by_mark: dict[TestId, Record]) -> set[TestId]:
    lifted: set[TestId] = set()
    with lifting.lock(context):
        project = context.project()
        for file in dict.fromkeys(test.file for test in passing):
            lifted |= _lift_file(context, project, file, {test.id for test in passing})
        for test in lifted:
            if record := by_mark.get(test):
                records.remove(context.root, record)
        records.drop_from_baseline(context.root, project.tree, lifted)
    with context.ledger.transaction() as view:
        tests = lifted | {other for other in view.streaks for test in lifted if covers(test, other)}
        view.append(
            {"kind": "lift", "test": test, "worktree": context.worktree, "agent": context.agent}
            for test in sorted(tests)
        )
    for test in tests | {by_mark[test].test for test in lifted if test in by_mark}:
        context.tickets.close(test, "the test passes, and its marker was lifted.")
    context.tickets.flush()
    return lifted


def _lift_file(context: Context, project: Project, file: str, passing: set[TestId]) -> set[TestId]:
    """A marker that several tests share is lifted only if all of them pass."""
    tests, source = project.tests(file), project.peek(file)
    marks = {
        test.id: [mark for mark in test.marks if mark.kind in ("skip", "ci")] for test in tests
    }
    needed = {mark.edit for test, own in marks.items() if test not in passing for mark in own} | {
        None
    }
    free = {
        test for test, own in marks.items() if own and all(mark.edit not in needed for mark in own)
    }
    if free:
        system.write_file(
            f"{context.root}/{file}",
            lift(file, source, (mark for test in free for mark in marks[test])),
        )
    return free
