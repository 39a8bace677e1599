"""`heal recheck`: do the disabled tests still need to be?"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from heal_check import system, text
from heal_check.attempts import lifting, naming, overview
from heal_check.attempts.recovery import recover
from heal_check.commit import inventory
from heal_check.context import Context
from heal_check.errors import Refused, Unreachable
from heal_check.languages.project import Project
from heal_check.ledger import records
from heal_check.model import ids
from heal_check.model.entries import Entry, Verdict
from heal_check.model.ids import TestId
from heal_check.model.source import Record, TestCase
from heal_check.policy.verification import FLAKY_PASSES
from heal_check.quarantine import markers, messages, together, verify


class Rechecked(NamedTuple):
    test: TestId
    verdict: Verdict | None
    """None if the test gave no result."""
    passes: bool
    expired: bool = False
    note: str = ""
    lifted: bool = False
    edited: bool = False
    """Its file changed while it ran, so what passed is no longer what is there."""

    def to_json(self) -> dict[str, Any]:
        """As `heal recheck --json` prints it. The keys are public."""
        return {
            "test": self.test,
            "verdict": self.verdict,
            "passes": self.passes,
            "expired": self.expired,
            "note": self.note,
            "lifted": self.lifted,
            "edited": self.edited,
        }


def recheck(
    context: Context,
    name: str | None,
    *,
    lift_passing: bool,
    progress: Callable[[Rechecked], object],
) -> list[Rechecked]:
    """Run the disabled test of that name, or all of them. `progress` gets each result."""
    context.ledger.connect()
    recover(context)
    project = context.project()
    disabled, _ = inventory.disabled_tests(context, project)
    sound, _ = records.load(project.tree)
    by_carrier = {record.marks: record for record in sound}
    if name:
        disabled = [_named(context, name, disabled, by_carrier)]
    # From here on the project keeps to this text of each file, whatever happens to the file.
    project.edited.update({test.file: project.peek(test.file) for test in disabled})

    passed = _pass_together(context, project, disabled, by_carrier)
    results = []
    for test in disabled:
        record = by_carrier.get(test.id)
        result = Rechecked(test.id, "passes", passes=True)
        if test.id not in passed:
            result = _alone(context, project, test.id, _passes_needed(record))
        results.append(result._replace(expired=bool(record and overview.is_expired(record))))
        progress(results[-1])
    if not lift_passing:
        return results

    passing = {result.test for result in results if result.passes}
    lifted, edited = _lift(context, project, [t for t in disabled if t.id in passing], by_carrier)
    _log_lifts(context, lifted, by_carrier)
    return [r._replace(lifted=r.test in lifted, edited=r.test in edited) for r in results]


def _named(
    context: Context, name: str, disabled: list[TestCase], by_carrier: Mapping[TestId, Record]
) -> TestCase:
    """A test also answers to the name of the case for which its function was quarantined."""
    known = {test.id: test for test in disabled}
    for test in disabled:
        if test.id in by_carrier:
            known[by_carrier[test.id].test] = test
    found = naming.matching(context, name, known)
    return known[naming.only(name, found, known, "that is disabled")]


def _passes_needed(record: Record | None) -> int:
    if record and record.verdict == "flaky":
        return FLAKY_PASSES
    return 1


def _pass_together(
    context: Context,
    project: Project,
    disabled: list[TestCase],
    by_carrier: Mapping[TestId, Record],
) -> set[TestId]:
    """A test with an open streak is left out, since the gate has a say in each of its runs."""
    streaks = context.streaks()
    free = [test for test in disabled if test.id not in streaks]
    once = [test for test in free if _passes_needed(by_carrier.get(test.id)) == 1]
    if len(once) < 2:
        return set()
    return together.passing(context, project, once)


def _alone(context: Context, project: Project, test: TestId, repeats: int) -> Rechecked:
    try:
        result = verify.verify(context, test, repeats=repeats, purpose="recheck", project=project)
    except (Refused, Unreachable, markers.NotRunnable) as error:
        return Rechecked(test, None, passes=False, note=str(error))
    error_text = text.line(result.entry.get("error") or "")
    return Rechecked(test, result.verdict, result.passed, note=error_text)


def _lift(
    context: Context, project: Project, passing: list[TestCase], by_carrier: Mapping[TestId, Record]
) -> tuple[set[TestId], set[TestId]]:
    """Take markers, records and baseline lines away.

    Returns the tests that were lifted, and those whose files were edited in the meantime.
    """
    lifted: set[TestId] = set()
    edited: set[TestId] = set()
    with lifting.lock(context):
        for file in dict.fromkeys(test.file for test in passing):
            tests = {test.id for test in passing if test.file == file}
            content, freed = markers.lifted_for_good(project, file, tests)
            if context.repo.read(file) != project.peek(file):
                edited |= tests
            elif freed:
                system.write_file(f"{context.root}/{file}", content)
                lifted |= freed
        for test in lifted.intersection(by_carrier):
            records.remove(context.root, by_carrier[test])
        records.drop_from_baseline(context.root, context.project().tree, lifted)
    return lifted, edited


def _log_lifts(context: Context, lifted: set[TestId], by_carrier: Mapping[TestId, Record]) -> None:
    event = Entry(kind="lift", worktree=context.worktree, agent=context.agent)
    with context.ledger.transaction() as view:
        cases = {other for other in view.streaks for test in lifted if ids.covers(test, other)}
        view.append([{**event, "test": test} for test in sorted(lifted | cases)])
    recorded = {by_carrier[test].test for test in lifted.intersection(by_carrier)}
    context.tickets.close_all(lifted | cases | recorded, messages.LIFTED)
    context.tickets.flush()
