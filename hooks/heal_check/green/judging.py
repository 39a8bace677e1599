"""Gathers what a change does to each test that was red, and asks the policy for the verdicts."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from heal_check import languages
from heal_check.context import Context
from heal_check.git.objects import Missing
from heal_check.git.tree import Tree
from heal_check.green import change as changes
from heal_check.green import memory, messages, suspicion
from heal_check.green.change import Change
from heal_check.green.evidence import code, data, reported
from heal_check.green.memory import Red
from heal_check.languages import Unparsed
from heal_check.languages.project import Project
from heal_check.model.checks import Difference
from heal_check.model.ids import TestId
from heal_check.model.source import Finding, TestCase
from heal_check.policy.green.verdicts import Standing, verdict

if TYPE_CHECKING:
    from heal_check.green.evidence.scripts import Scripts


class Judged(NamedTuple):
    finding: Finding
    difference: Difference

    @property
    def is_a_skip(self) -> bool:
        return self.difference.kind == "skipped"


def findings_for(
    context: Context, test: TestId | None, standing: Standing, differences: Sequence[Difference]
) -> list[Judged]:
    """One finding for each rule, about the gravest difference."""
    judged = [(verdict(item.kind, standing), item) for item in differences]
    ruled = [(ruling, item) for ruling, item in judged if ruling]
    ruled.sort(key=lambda row: (row[0].level != "error", row[0].rule != "weakened"))
    found: dict[str, Judged] = {}
    for ruling, item in ruled:
        # What was altered beside a weakening only distracts from it.
        if ruling.rule in found or (ruling.rule == "expectation-changed" and "weakened" in found):
            continue
        shown = item._replace(before=context.redact(item.before), after=context.redact(item.after))
        message = messages.of_difference(shown, standing, ruling.level, test, context.heal)
        finding = Finding(test, item.file, item.line, ruling.rule, ruling.level, message)
        found[ruling.rule] = Judged(finding, shown)
    return list(found.values())


def most_specific(reds: Sequence[Red]) -> list[Red]:
    parents = memory.parents(red.test for red in reds)
    return [red for red in reds if red.test not in parents]


class Judge:
    def __init__(self, context: Context, change: Change) -> None:
        self._context = context
        self._change = change
        self._edits = change.edits
        self._rewrites: dict[str, list[Difference]] = {}
        self.unread: list[Finding] = []
        """A warning for each red test whose source could not be followed."""

    @cached_property
    def scripts(self) -> "Scripts | None":
        paths = suspicion.scripts(self._edits)
        if not paths:
            return None
        from heal_check.green.evidence.scripts import Scripts

        return Scripts(self._edits, paths)

    def rewrites(self) -> Iterator[Difference]:
        for path in suspicion.hooks(self._edits):
            if path not in self._rewrites:
                self._rewrites[path] = list(code.rewrites(self._change, path))
            yield from self._rewrites[path]

    def committed(self, red: Red) -> TestCase | None:
        """The base's declaration of a red test. One that was never committed has none."""
        if red.subject != "test":
            return None
        try:
            return changes.declaration(self._change.base, red.first_id, red.test)
        except Unparsed:
            return None

    def differences(self, red: Red) -> list[Difference]:
        if red.subject == "command":
            return list(self._hidden(red, ""))
        before = self.committed(red)
        if before is None:
            return []
        found = list(self._hidden(red, before.file))
        try:
            found += self._of_the_test(red, before)
            found += self._of_the_code(red, before)
            found += reported.differences(self._context, self._change, red, before)
        except Unparsed as error:
            message = messages.unread(str(error))
            self.unread.append(
                Finding(red.test, before.file, error.line, "unparsed", "warning", message)
            )
        return found

    def _bears(self, red: Red, path: str) -> bool:
        """Whether the change to a file may be what turned the test green, or will hide it."""
        is_among = red.files is None or path in red.files
        return is_among and red.is_uncommitted(path, self._edits.base)

    def _hidden(self, red: Red, file: str) -> Iterator[Difference]:
        """`file` declares the test. It is empty for a command."""
        found = [item for item in self.rewrites() if languages.of(item.file) is languages.of(file)]
        if self.scripts:
            from heal_check.green.evidence.selection import target_for

            found += self.scripts.hiding(target_for(self._edits, red.test, file))
            # Too little coverage fails the command, and none of its tests.
            if red.subject == "command":
                found += self.scripts.thresholds()
        return (item for item in found if self._bears(red, item.file))

    def _of_the_test(self, red: Red, before: TestCase) -> Iterator[Difference]:
        after = self._change.successor(before)
        if after is None or after.marked("skip", "hidden", "config"):
            return  # The skip gate has it.
        if self._change.test_sources and self.is_the_red_version(red, before):
            yield from self._change.differences(before, after, red.first_id)
        snapshots = data.differences(self._change, before)
        yield from (item for item in snapshots if self._bears(red, item.file))

    def is_the_red_version(self, red: Red, before: TestCase) -> bool:
        """Whether the base has the test as it was committed while it was red."""
        base = self._edits.base
        if base.root == red.commit:
            return True
        if red.is_spent(base) and not red.checked_less:
            return False
        try:
            then = Project(Tree(base.objects, red.commit), list(self._change.base.markers))
            declared = changes.declaration(then, red.first_id)
            if declared is None:
                return False
            old = changes.reading(then, declared, red.first_id)
            now = changes.reading(self._change.base, before, red.first_id)
        except (Missing, Unparsed):
            return False
        return changes.essence(old) == changes.essence(now)

    def _of_the_code(self, red: Red, before: TestCase) -> Iterator[Difference]:
        source = self._change.base.peek(before.file)
        paths = [
            path
            for path in suspicion.code(self._edits, source)
            if languages.of(path) is languages.of(before.file) and self._bears(red, path)
        ]
        if paths and red.files is None:
            # Nothing has turned it green yet, so only the code that it imports is under test.
            read = changes.reading(self._change.base, before, red.first_id)
            paths = [path for path in paths if path in self._change.code_of(before, read)]
        return code.special_cased(self._change, before, red.first_id, paths)
