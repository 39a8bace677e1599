"""The commit gate's look at heal's own files in a change: the records and the baseline."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping

from heal_check import text
from heal_check.context import Context
from heal_check.git.objects import Missing
from heal_check.home import BASELINE
from heal_check.languages import Unparsed
from heal_check.languages.project import Project
from heal_check.ledger import records
from heal_check.model.ids import TestId, covers
from heal_check.model.source import Finding, Record, TestCase
from heal_check.policy.commit import is_cited


class Paperwork:
    def __init__(
        self,
        context: Context,
        base: Project,
        head: Project,
        changed: Collection[str],
        failing: Collection[TestId],
    ) -> None:
        self._context, self._base, self._head, self._changed, self._failing = (
            context,
            base,
            head,
            changed,
            failing,
        )
        self.sound: list[Record] = []
        self.added: list[Record] = []
        self.adopted: set[TestId] = set()
        """The baseline of a first commit, which has nothing to be compared with."""
        self.findings: list[Finding] = []

    def examine(self, pairs: Mapping[TestId, TestCase]) -> None:
        before = {record.path: record for record in records.load(self._base.tree, self._changed)[0]}
        self._examine_records(before)
        if self._base.tree.root is None:
            self.adopted = _baseline(self._head)
            return
        old, new = _baseline(self._base), _baseline(self._head)
        rows = text.decode(self._head.peek(BASELINE)).split("\n")
        for test in sorted(new - old):
            if not (pairs[test].disabled if test in pairs else _disabled(self._base, test)):
                message = (
                    "the baseline gains a test that was not disabled before. Remove that line."
                )
                self._error(
                    test,
                    BASELINE,
                    rows.index(test) + 1 if test in rows else 1,
                    "baseline-grew",
                    message,
                )
        dropped = old - new if self._head.tree.blob(BASELINE) else set()
        refused = {finding.file for finding in self.findings}
        dropped |= {record.marks for record in before.values() if record.path not in refused}
        for test in sorted(dropped - new - {record.marks for record in self.sound}):
            if (case := _disabled(self._head, test)) and not is_cited(case):
                advice = f"Restore that, or lift the marker too: {self._context.heal} recheck {text.shell([test])} --lift"
                message = f"it stays disabled, but its record or baseline line is removed. {advice}"
                self._error(test, case.file, case.line, "unlisted", message)

    def _examine_records(self, before: Mapping[str, Record]) -> None:
        found, problems = records.load(self._head.tree)
        advice = f"Remove it. Only `{self._context.heal} quarantine` writes records."
        for path in sorted(problems.keys() & self._changed):
            self._error(None, path, 1, "bad-record", f"{problems[path]}. {advice}")
        for record in found:
            earlier = before.get(record.path)
            is_new = record.path in self._changed and not (earlier and earlier.run == record.run)
            if earlier and not is_new and _evidence(earlier) != _evidence(record):
                message = "its evidence or expiry was edited. Restore it, and quarantine the test again to renew it."
                self._error(record.test, record.path, 1, "bad-record", message)
            elif is_new and self._is_contradicted(record):
                message = f"the log shows that this quarantine was never earned. {advice}"
                self._error(record.test, record.path, 1, "bad-record", message)
            else:
                self.sound.append(record)
                self.added += [record] * is_new

    def _is_contradicted(self, record: Record) -> bool:
        """A log that knows nothing of the test, as on CI, contradicts nothing."""
        if not os.path.exists(self._context.home.log):
            return False
        entries = [
            e
            for e in self._context.ledger.history(record.run.rpartition("-")[2])
            if e.get("run") == record.run
        ]
        earned = (
            (e["test"], e.get("verdict"), e.get("marks"))
            for e in entries
            if e["kind"] == "quarantine"
        )
        if (record.test, record.verdict, record.marks) in earned:
            return False
        return bool(entries) or any(
            test == record.test or covers(record.marks, test) for test in self._failing
        )

    def _error(self, test: TestId | None, file: str, line: int, rule: str, message: str) -> None:
        self.findings.append(Finding(test, file, line, rule, "error", message))


def _evidence(record: Record) -> Record:
    """A record without what may be corrected by hand, as after a rename."""
    return record._replace(reason="", ticket="", test="", marks="")


def _baseline(project: Project) -> set[TestId]:
    try:
        return records.baseline(project.tree) or set()
    except Missing:
        return set()


def _disabled(project: Project, test: TestId) -> TestCase | None:
    try:
        return next(
            (case for case in project.declarations(test) if case.id == test and case.disabled), None
        )
    except Unparsed:
        return None
