"""The commit gate's table: one function for each of its rows in docs/commit-gate.md."""

import re
from collections.abc import Iterator

from heal_check.model.source import FindingRule, Level, Mark, TestCase
from heal_check.policy.commit import excuses
from heal_check.policy.commit.changes import Change, TestChange, is_running
from heal_check.policy.commit.facts import Facts, Reason, Ruling

Rulings = Iterator[Ruling]
BASELINE = ".heal/baseline"
LOG = ".heal/attempts.jsonl"


def only(change: Change) -> Rulings:
    """A new `.only` silences the tests around it."""
    for test, mark in change.focused:
        yield _about(test, "only", "error", "only", mark)


def disabled(change: Change) -> Rulings:
    """A running test must go on running, unless the same change adds its record."""
    for test in change.continued:
        reason: Reason = "disabled"
        mark = test.gained("skip", "ci")
        if not test.was_running:
            # Another command may well run what the default one leaves out.
            reason = "disabled while left out"
            if test.before.marked("todo"):
                continue
        elif not mark and not test.after.marked("config"):
            mark = test.after.marked("todo")
        if mark and not _may_be_disabled(change, test):
            yield _about(test.after, "disabled", "error", reason, mark)
    for test in change.inherited:
        mark = test.gained("skip", "ci")
        if mark and not _may_be_disabled(change, test):
            yield _about(test.after, "disabled", "error", "disabled for subclasses", mark)


def disabled_everywhere(change: Change) -> Rulings:
    """A test that only CI skips must go on running on developers' machines."""
    for test in change.continued:
        if test.is_no_longer_only_on_ci and not _may_be_disabled(change, test):
            mark = test.after.marked("skip")
            yield _about(test.after, "disabled", "error", "disabled away from CI too", mark)


def never_runs(change: Change) -> Rulings:
    """A condition that holds wherever the test could run is no condition."""
    for test in change.continued:
        mark = change.facts.never_run.get(test.after.id)
        if mark and test.was_running and is_running(test.after):
            skipped = test.after._replace(marks=(mark,))
            if not _may_be_disabled(change, TestChange(test.before, skipped)):
                yield _about(test.after, "disabled", "error", "never runs", mark)


def shelved(change: Change) -> Rulings:
    """A test may be deleted, but not kept where nothing runs it."""
    for test in change.gone:
        if _is_shelved(change, test) and not change.has_record(test, change.added_records):
            ruling = _about(test, "disabled", "error", "shelved")
            yield ruling._replace(detail=change.facts.shelved[test.id])


def commented_out(change: Change) -> Rulings:
    for test in change.gone:
        if test.id in change.facts.commented_out:
            if not change.has_record(test, change.added_records):
                yield _about(test, "commented-out", "error", "commented out")


def dropped_by_config(change: Change) -> Rulings:
    for test in change.continued:
        mark = test.after.marked("config")
        if mark and test.was_running and not test.after.disabled:
            if not _may_be_disabled(change, test):
                yield _about(test.after, "dropped-by-config", "error", "disabled", mark)


def born_disabled(change: Change) -> Rulings:
    """A new test must run, unless it has a record, or cites an issue and has never failed."""
    facts = change.facts
    for test in change.born:
        mark = test.disabled
        if not mark or test.id in facts.listings.adopted or change.has_record(test, change.records):
            continue
        has_failed = change.has_streak(test)
        is_guarded = has_failed or facts.mode == "people"
        if excuses.is_cited(test) and not is_guarded:
            continue
        if facts.born_disabled == "warning" and not has_failed:
            yield _about(test, "born-disabled", "warning", "born disabled, and allowed", mark)
        elif is_guarded:
            yield _about(test, "born-disabled", "error", "born disabled, and guarded", mark)
        else:
            yield _about(test, "born-disabled", "error", "born disabled", mark)


def weakened(change: Change) -> Rulings:
    """A failing test may not gain a way around its failure."""
    for test in change.continued:
        if test.was_running and is_running(test.after) and change.is_failing(*test):
            for mark in test.new_soft_marks()[:1]:
                yield _about(test.after, "weakened", "error", "weakened", mark)


def deleted_failing(change: Change) -> Rulings:
    """A failing test may go only with the code that it tests."""
    for test in _deleted(change):
        if change.is_failing(test) and not _goes_with_its_code(test, change):
            yield _about(test, "deleted-failing", "error", "deleted while failing")


def deleted(change: Change) -> Rulings:
    for test in _deleted(change):
        if not change.is_failing(test):
            yield _about(test, "deleted", "warning", "deleted")
        elif _goes_with_its_code(test, change):
            yield _about(test, "deleted", "warning", "deleted with code")


def _goes_with_its_code(test: TestCase, change: Change) -> bool:
    """Whether the test names something that the code loses. Any other cut may be a decoy."""
    return not change.facts.removed_names.isdisjoint(re.findall(rb"\w+", test.body))


def bad_record(change: Change) -> Rulings:
    facts = change.facts
    for path, problem in sorted(facts.listings.malformed.items()):
        yield Ruling("bad-record", "error", "malformed record", None, path, detail=problem)
    for path, problem in facts.audit.malformed.items():
        reason: Reason = "malformed record, committed"
        yield Ruling("bad-record", "error", reason, None, path, detail=problem)
    for changed in facts.listings.records:
        flaw = excuses.flaw(changed)
        if flaw:
            yield Ruling("bad-record", "error", flaw, changed.record.test, changed.record.path)


def baseline_grew(change: Change) -> Rulings:
    """The baseline lists old skips, so it cannot take in a new one."""
    listings = change.facts.listings
    for test, line in sorted(listings.added_lines.items()):
        if test not in listings.disabled_before:
            yield Ruling("baseline-grew", "error", "baseline grew", test, BASELINE, line)


def unlisted(change: Change) -> Rulings:
    """Each disabled test needs a baseline line, a record or an issue."""
    listings = change.facts.listings
    listed = {record.marks for record in change.records}
    flawed = [changed.record.path for changed in listings.records if excuses.flaw(changed)]
    for test, record in listings.delisted:
        is_told = record and (record.path in listings.malformed or record.path in flawed)
        if not is_told and test.id not in listed and not excuses.is_cited(test):
            yield _about(test, "unlisted", "error", "listing removed")
    for test in change.facts.audit.unexplained:
        yield _about(test, "unlisted", "error", "unlisted", test.disabled)


def unparsed(change: Change) -> Rulings:
    """A file that does not parse is no way to slip a marker in."""
    for path, line, problem, new_markers in change.facts.unreadable:
        yield Ruling("unparsed", "warning", "unparsed", None, path, line, detail=problem)
        for number, content in new_markers:
            yield Ruling("disabled", "error", "marker in text", None, path, number, detail=content)
    for path, line, problem, _ in change.facts.audit.unreadable:
        reason: Reason = "unparsed in the audit"
        yield Ruling("unparsed", "warning", reason, None, path, line, detail=problem)


def expired(change: Change) -> Rulings:
    for record in change.facts.expired:
        ruling = Ruling("expired", "warning", "expired", record.test, record.path)
        yield ruling._replace(detail=record.expires)


def no_baseline(change: Change) -> Rulings:
    since = change.facts.no_baseline_since
    if since is not None:
        yield Ruling("no-baseline", "warning", "no baseline", None, BASELINE, detail=since)


def no_log(change: Change) -> Rulings:
    problem = change.facts.log_problem
    if problem is not None:
        yield Ruling("no-log", "warning", "no log", None, LOG, detail=problem)


RULES = (
    only,
    disabled,
    disabled_everywhere,
    never_runs,
    shelved,
    commented_out,
    dropped_by_config,
    born_disabled,
    weakened,
    deleted_failing,
    deleted,
    bad_record,
    baseline_grew,
    unlisted,
    unparsed,
    expired,
    no_baseline,
    no_log,
)


def judge(facts: Facts) -> list[Ruling]:
    change = Change(facts)
    return [ruling for rule in RULES for ruling in rule(change)]


def _about(
    test: TestCase, rule: FindingRule, level: Level, reason: Reason, mark: Mark | None = None
) -> Ruling:
    line = mark.line if mark and mark.line else test.line
    return Ruling(rule, level, reason, test.id, test.file, line, mark)


def _may_be_disabled(change: Change, test: TestChange) -> bool:
    if change.has_record(test.after, change.added_records):
        return True
    is_trusted = change.facts.mode == "issue" and not change.facts.by_agent
    return is_trusted and excuses.is_cited(test.after) and not change.has_streak(*test)


def _is_shelved(change: Change, test: TestCase) -> bool:
    """For a failing test, being shelved is one more way of being deleted."""
    facts = change.facts
    is_told = test.id in facts.commented_out or change.is_failing(test)
    return test.id in facts.shelved and not is_told


def _deleted(change: Change) -> list[TestCase]:
    return [
        test
        for test in change.gone
        if test.id not in change.facts.commented_out and not _is_shelved(change, test)
    ]
