"""All the findings of one change: on red tests, on any other test, and on what was accepted."""

from collections.abc import Iterator, Sequence

from heal_check import languages, text
from heal_check.context import Context
from heal_check.green import files, judging, memory, suspicion
from heal_check.green.accept import covering
from heal_check.green.change import MAX_EFFORT, Change
from heal_check.green.evidence import data, deletion
from heal_check.green.files import Edits
from heal_check.green.judging import Judge, Judged
from heal_check.green.memory import Red
from heal_check.languages import Unparsed
from heal_check.languages.files import folder_of, name_of
from heal_check.model import ids
from heal_check.model.checks import Difference
from heal_check.model.ids import TestId
from heal_check.model.source import Finding, TestCase
from heal_check.policy.green.verdicts import Standing, verdict

_MAX_USERS_OF_A_HELPER = 20
_MAX_TESTS = 300
"""A change to more tests is a migration, which could give no more than warnings."""


def findings(
    context: Context, edits: Edits, theirs: Sequence[Finding], reds: Sequence[Red], *, run: bool
) -> list[Finding]:
    """`theirs` are the skip gate's findings."""
    policy = context.config_of(edits.base)  # A change cannot approve itself.
    change = Change(edits, policy.markers)
    judge = Judge(context, change)
    ours: list[Judged] = []
    settled: set[TestId] = set()
    for red in judging.most_specific(reds):
        ours += judging.findings_for(context, red.test, red.old, judge.differences(red))
        before = judge.committed(red)
        if before and judge.is_the_red_version(red, before):
            settled.add(before.id)
    settled |= memory.parents(settled)
    ours += _of_other_tests(context, change, settled, run=run)
    told = {(item.finding.file, item.finding.line) for item in ours}
    for difference in _hidden_results(judge):
        if (difference.file, difference.line) not in told:
            ours += judging.findings_for(context, None, "not red", [difference])
    weighed = [deletion.weighed(context, change, finding, reds) for finding in theirs]
    merged = _merged(change, weighed, ours)
    skips = [item.finding for item in ours if item.is_a_skip]
    skips += [finding for finding in theirs if _is_a_conditional_skip(change, finding)]
    has_warned = {finding.file for finding in theirs if finding.rule == "unparsed"}
    merged += [finding for finding in judge.unread if finding.file not in has_warned]
    accepted = covering.acceptances(context, edits, reds, policy.quarantine)
    differences = {item.finding: item.difference for item in ours}
    for position, finding in enumerate(merged):
        if finding not in skips:
            merged[position] = covering.covered(finding, differences.get(finding), accepted)
    return merged


def _hidden_results(judge: Judge) -> Iterator[Difference]:
    yield from judge.rewrites()
    if judge.scripts:
        yield from judge.scripts.hiding(None)
        yield from judge.scripts.thresholds()


def _of_other_tests(
    context: Context, change: Change, settled: set[TestId], *, run: bool
) -> list[Judged]:
    """The tests that check less, and that the log does not know to have been red."""
    weaker: dict[TestId, list[Difference]] = {}
    data_files: list[str] = []
    for before, after in _continued(change):
        if change.effort > MAX_EFFORT:
            break
        if before.id in settled:
            continue
        try:
            found = change.differences(before, after, before.id)
        except Unparsed:
            continue
        if any(verdict(item.kind, "not red") for item in found):
            weaker[before.id] = found
            data_files += data.data_of(change, before)
    # A Go test holds the checks of its subtests too.
    tests = [test for test in weaker if not any(ids.is_below(other, test) for other in weaker)]
    standings: dict[TestId, Standing] = dict.fromkeys(tests, "not red")
    if run and tests:
        from heal_check.green import old_tests

        answers = old_tests.run(context, change, tests, data_files)
        standings = {test: answer.result for test, answer in answers.items()}
    return [
        item
        for test in tests
        for item in judging.findings_for(context, test, standings[test], weaker[test])
    ]


def _continued(change: Change) -> list[tuple[TestCase, TestCase]]:
    """Both versions of each running test that may have come to check less."""
    found: dict[TestId, tuple[TestCase, TestCase | None]] = {}
    for path in suspicion.tests(change.edits):
        try:
            found |= {test.id: (test, change.successor(test)) for test in _touched(change, path)}
        except Unparsed:  # The skip gate says so.
            continue
    running = [
        (before, after)
        for before, after in found.values()
        if after and not any(test.marked("skip", "ci", "todo") for test in (before, after))
    ]
    # Those whose own lines were edited come before those that only use what was.
    running.sort(key=lambda versions: versions[0].body == versions[1].body)
    return running[:_MAX_TESTS]


def _touched(change: Change, path: str) -> list[TestCase]:
    """The base's tests that the change to a file may bear on."""
    old, new = ([test for test in side if test.file == path] for side in change.scanned)
    bodies = {line.strip() for test in (*old, *new) for line in test.body.split(b"\n")}
    if not suspicion.is_suspect(change.edits.lines(path).without(bodies)):
        untouched = {(test.body, test.rows) for test in new}
        return [test for test in old if (test.body, test.rows) not in untouched]
    # A helper, constant or fixture has changed, and any test may use it.
    own = change.tests(change.base, path)
    if own:
        return own
    users = _users_of(change, path)[:_MAX_USERS_OF_A_HELPER]
    return [test for user in users for test in change.tests(change.base, user)]


def _users_of(change: Change, helper: str) -> list[str]:
    """The test files beside or below a helper that may use it."""
    stem = text.raw(name_of(helper).partition(".")[0])
    needs_no_import = languages.is_support_file(helper) or languages.place_of(helper) != helper
    return [
        path
        for path in change.base.below(folder_of(helper))
        if files.is_test_source(path) and languages.of(path) is languages.of(helper)
        if needs_no_import or stem in change.base.peek(path)
    ]


def _merged(change: Change, theirs: Sequence[Finding], ours: Sequence[Judged]) -> list[Finding]:
    """One change to a test is told once. Ours shows both sides of a weakening, so it stands for
    the skip gate's, but whatever else that gate refuses comes first."""
    errors = [item.finding for item in ours if item.finding.level == "error"]
    weakened = [finding for finding in errors if finding.rule == "weakened"]
    kept = [
        finding
        for finding in theirs
        if finding.rule != "weakened"
        or _is_a_conditional_skip(change, finding)
        or not any(_are_related(finding, other) for other in weakened)
    ]
    graver = [finding for finding in kept if finding.level == "error" or finding.rule == "deleted"]
    return kept + [
        item.finding
        for item in ours
        if not any(_outweighs(other, item.finding) for other in graver)
    ]


def _outweighs(theirs: Finding, ours: Finding) -> bool:
    is_as_grave = theirs.level == "error" or ours.level == "warning"
    return is_as_grave and _are_related(theirs, ours)


def _are_related(first: Finding, second: Finding) -> bool:
    if first.test is None or second.test is None:
        return second.test is None and first.file == second.file
    return ids.covers(first.test, second.test) or ids.covers(second.test, first.test)


def _is_a_conditional_skip(change: Change, finding: Finding) -> bool:
    """The skip gate's `weakened` is also for retries and early returns, which are no skips."""
    if finding.rule != "weakened" or finding.test is None:
        return False
    try:
        sides = [project.declarations(finding.test) for project in (change.base, change.head)]
    except Unparsed:
        return True
    before, after = (
        {mark.condition for test in tests for mark in test.marks if mark.kind == "conditional"}
        for tests in sides
    )
    # With no new mark at all, it is a skip whose condition was flipped.
    has_new_marks = any(len(new.marks) > len(old.marks) for old, new in zip(*sides, strict=False))
    return bool(after - before) or (bool(after) and not has_new_marks)
