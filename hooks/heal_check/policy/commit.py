"""The commit gate: which changes to tests are errors, which are warnings, and which are fine."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from heal_check import text
from heal_check.model.ids import TestId, covers
from heal_check.model.source import Finding, Mark, Record, TestCase
from heal_check.policy.pairing import pair

_ISSUE = (
    r"https?://\S+/(?:issues?|pulls?|merge_requests|browse|tickets?|bugs?|work_items|show_bug\.cgi)\b\S*\d"
    r"|(?<!&)#\d+\b|(?i:\b(?:issue|bug|gh|ticket)[ #-]?\d+\b)"
    r"|\b(?!(?:UTF|SHA|ISO|RFC|PEP|AES|TLS|UCS|HTTP|MD|CP|RSA|IEEE|UTC|GMT)-)[A-Z][A-Z0-9]+-\d+\b"
)
_SOFT = {
    "conditional": "a conditional skip",
    "retry": "retries",
    "return": "an early return",
    "swallow": "a handler that swallows its failure",
    "shadow": "a second definition that replaces it",
}


class Facts(NamedTuple):
    """One change, as far as the rules care."""

    old: Sequence[TestCase]
    new: Sequence[TestCase]
    heal: str = "heal"
    """How to call heal, for the messages."""
    mode: str = "evidence"
    by_agent: bool = False
    failing: Collection[TestId] = ()
    """The tests that are failing in this worktree."""
    streaks: Collection[TestId] = ()
    """The tests with an open streak anywhere."""
    added_records: Sequence[Record] = ()
    records: Sequence[Record] = ()
    commented_out: Collection[TestId] = ()
    removes_code: bool = False
    adopted: Collection[TestId] = ()
    """The baseline, in the one commit that has nothing before it."""


def cites_issue(mark: Mark) -> bool:
    return re.search(_ISSUE, mark.text) is not None


def is_cited(test: TestCase) -> bool:
    return any(cites_issue(mark) for mark in test.marks if mark.kind in ("skip", "ci"))


def is_recorded(test: TestCase, record: Record) -> bool:
    """A record covers its declaration, with the subtests and the subclasses' copies that share its marker."""
    related = (
        covers(record.marks, test.id)
        or record.marks.rpartition("::")[2] == test.id.rpartition("::")[2]
    )
    linked = record.marks.partition("::")[0] == test.id.partition("::")[0] and any(
        record.path in mark.text for mark in test.marks
    )
    return record.marks == test.id or (related and linked)


def declaration(test: TestCase) -> tuple[object, ...]:
    """What the copies of a disabled method have in common, when subclasses inherit it along with its marker."""
    return test.file, test.line, test.id.rpartition("::")[2], test.disabled


def judge(facts: Facts, pairs: Mapping[TestId, TestCase] | None = None) -> list[Finding]:
    pairs = pair(facts.old, facts.new) if pairs is None else pairs
    kept = {
        declaration(test)
        for test in facts.new
        if test.disabled and test.id in pairs and pairs[test.id].disabled
    }
    findings = [
        finding
        for test in facts.new
        if test.id in pairs or declaration(test) not in kept
        for finding in _changed(test, _before(test, pairs), facts)
    ]
    listed = {test.id for test in facts.old if test.marked("skip", "ci", "conditional")}
    findings += [
        finding
        for test in facts.new
        if test.id in pairs
        for before, case in _skipped_cases(pairs[test.id], test)
        if before.id not in listed
        and all(found.test not in (test.id, case.id) for found in findings)
        for finding in _changed(case, before, facts)
    ]
    continued = {test.id for test in pairs.values()}
    findings += (
        finding
        for test in facts.old
        if test.id not in continued and not _is_case(test)
        for finding in _gone(test, facts)
    )
    return findings


def _before(test: TestCase, pairs: Mapping[TestId, TestCase]) -> TestCase | None:
    """A parameter case is listed only while it has marks. Without them, it was part of its function."""
    if test.id in pairs:
        return pairs[test.id]
    place, _, name = test.id.partition("::")
    function, bracket, label = name.partition("[")
    parent = pairs.get(f"{place}::{function}") if bracket else None
    return (
        parent._replace(id=f"{parent.id}[{label}")
        if parent and (label[:-1] in parent.cases or parent.disabled)
        else None
    )


def _skipped_cases(before: TestCase, test: TestCase) -> Iterator[tuple[TestCase, TestCase]]:
    """The cases that ran, and that a new skip in the body singles out. One that replaces another guard is not new."""

    def guards(case: TestCase) -> int:
        return sum(mark.kind in ("conditional", "return") for mark in case.marks)

    if (
        not test.marked("case")
        or _is_off(before)
        or _is_off(test)
        or guards(test) <= guards(before)
    ):
        return
    known = {mark.condition for mark in before.marks if mark.kind == "case"}
    for mark in test.marks:
        label = mark.condition
        if (
            mark.kind == "case"
            and label not in known
            and before.cases.count(label) >= test.cases.count(label)
        ):
            yield (
                before._replace(id=f"{before.id}[{label}]"),
                test._replace(id=f"{test.id}[{label}]", marks=(mark._replace(kind="skip"),)),
            )


def _changed(test: TestCase, before: TestCase | None, facts: Facts) -> Iterator[Finding]:
    def error(rule: str, mark: Mark, message: str) -> Finding:
        return Finding(test.id, test.file, mark.line or test.line, rule, "error", message)

    if before and before.marked("ci") and _has_streak(before, facts.failing):
        before, test = _off_ci(before), _off_ci(test)
    if (only := test.marked("only")) and not (before and before.marked("only")):
        yield error("only", only, "a new .only silences the tests around it. Remove it.")
    if test.marked("hidden") and not (before and before.marked("hidden")):
        yield from _gone(before, facts, hidden=True) if before else ()
    elif test.marked("hidden") and before:  # Subclasses in other files may run it.
        if (
            (mark := test.disabled)
            and not before.disabled
            and not _may_be_disabled(test, before, facts)
        ):
            yield error(
                "disabled",
                mark,
                "an inherited test is now disabled, with no evidence. Undo that and fix it, or stop and report it.",
            )
    elif (
        before is None
        or before.marked("hidden")
        or (before.marked("todo") and not test.marked("todo"))
    ):
        if (mark := test.disabled) and not _may_start_disabled(test, before, facts):
            advice = "Let it run, or cite the issue that tracks it (a link or #123) in the marker."
            if _has_streak(test, facts.streaks) or facts.mode == "people":
                advice = _earn(test, facts)
            yield error("born-disabled", mark, f"a new test is {_how(mark)}. {advice}")
    elif not _is_off(before):
        if mark := test.disabled or test.marked("config", "todo"):
            if not _may_be_disabled(test, before, facts):
                rule = "dropped-by-config" if mark.kind == "config" else "disabled"
                yield error(
                    rule,
                    mark,
                    f"a running test is now {_how(mark)}, with no evidence. {_earn(test, facts)}",
                )
        elif _has_streak(before, facts.failing) or _has_streak(test, facts.failing):
            lost = (
                set(before.cases) - set(test.cases)
                if len(before.cases) > len(test.cases) > 0
                else set()
            )
            for case in (before._replace(id=f"{before.id}[{label}]") for label in sorted(lost)):
                yield from _gone(case, facts) if case.id in facts.failing else ()
            for mark in _new_soft_marks(before, test)[:1]:
                yield error(
                    "weakened",
                    mark,
                    f"this test is failing, and now has {_SOFT[mark.kind]}. {_earn(test, facts)}",
                )
    elif not before.disabled and (mark := test.disabled) and not before.marked("todo"):
        if not _may_be_disabled(
            test, before, facts
        ):  # Another command may well run what the default one leaves out.
            yield error(
                "disabled",
                mark,
                f"a test is now {_how(mark)}, with no evidence. {_earn(test, facts)}",
            )


def _gone(test: TestCase, facts: Facts, *, hidden: bool = False) -> Iterator[Finding]:
    def finding(rule: str, level: str, message: str) -> Finding:
        return Finding(test.id, test.file, test.line, rule, level, message)

    what = "renamed out of collection" if hidden else "deleted or renamed out of collection"
    if _is_off(_off_ci(test) if _has_streak(test, facts.failing) else test) or test.marked(
        "hidden"
    ):
        return
    if test.id in facts.commented_out:
        if not _has_record(test, facts.added_records, facts.mode):
            yield finding(
                "commented-out", "error", f"a running test is commented out. {_earn(test, facts)}"
            )
    elif not _has_streak(test, facts.failing):
        yield finding(
            "deleted", "warning", f"a test was {what}. If that was not meant, restore it."
        )
    elif facts.removes_code:
        yield finding(
            "deleted",
            "warning",
            f"a failing test was {what}, along with other code. Check that both should go.",
        )
    else:
        yield finding(
            "deleted-failing",
            "error",
            f"this test is failing, and was {what}. {_earn(test, facts)}",
        )


def _is_case(test: TestCase) -> bool:
    return test.file.endswith(".py") and test.id.endswith("]")


def _is_off(test: TestCase) -> bool:
    return test.marked("skip", "ci", "config", "todo") is not None


def _off_ci(test: TestCase) -> TestCase:
    """A test that only CI skips is a running one where it is failing."""
    return test._replace(marks=tuple(mark for mark in test.marks if mark.kind != "ci"))


def _has_streak(test: TestCase, streaks: Collection[TestId]) -> bool:
    return any(covers(test.id, other) for other in streaks)


def _has_record(test: TestCase, records: Sequence[Record], mode: str) -> bool:
    return any(
        is_recorded(test, record) and (mode != "people" or record.approved_by) for record in records
    )


def _may_be_disabled(test: TestCase, before: TestCase, facts: Facts) -> bool:
    if _has_record(test, facts.added_records, facts.mode):
        return True
    trusted = facts.mode == "issue" and not facts.by_agent
    return (
        trusted
        and is_cited(test)
        and not _has_streak(test, facts.streaks)
        and not _has_streak(before, facts.streaks)
    )


def _may_start_disabled(test: TestCase, before: TestCase | None, facts: Facts) -> bool:
    if (
        test.id in facts.adopted
        or _has_record(test, facts.records, facts.mode)
        or (before and before.disabled)
    ):
        return True
    return facts.mode != "people" and is_cited(test) and not _has_streak(test, facts.streaks)


def _new_soft_marks(before: TestCase, test: TestCase) -> list[Mark]:
    def key(mark: Mark) -> tuple[str, str]:
        return mark.kind, "" if mark.kind == "return" else re.sub(
            r"[\s'\"(),;]", "", mark.condition
        )

    gained = Counter(map(key, test.marks)) - Counter(map(key, before.marks))
    return [mark for mark in test.marks if mark.kind in _SOFT and key(mark) in gained]


def _how(mark: Mark) -> str:
    if mark.kind == "config":
        return f"dropped by {mark.text}"
    return (
        "disabled on CI" if mark.kind == "ci" else "a todo" if mark.kind == "todo" else "disabled"
    )


def _earn(test: TestCase, facts: Facts) -> str:
    name = next((other for other in facts.streaks if covers(test.id, other)), test.id)
    command = f'{facts.heal} quarantine {text.shell([name])} --reason "why it cannot be fixed now"'
    if facts.mode == "people":
        return f"Undo that and fix it, or stop and ask a person to run: {command} --approve"
    return f"Undo that and fix it, or stop and report it. To earn a skip: {command}"
