"""Asks whether the old test passes on the new code, for tests whose side has changed."""

from collections.abc import Sequence
from typing import get_args

from heal_check import languages
from heal_check.context import Context
from heal_check.git.tree import Tree
from heal_check.green import change as changes
from heal_check.green import files, judging, messages
from heal_check.green.change import Change
from heal_check.green.evidence import data
from heal_check.green.files import Edits
from heal_check.green.memory import Red, failures_in, recent
from heal_check.languages import Unparsed
from heal_check.languages.checks.sides import is_test_side
from heal_check.model.checks import Hiding, Weakening
from heal_check.model.entries import Entry
from heal_check.model.source import Finding, TestCase

_SHOWN = 3


def ask(
    context: Context, edits: Edits, passed: Sequence[Red], gone: Sequence[Red]
) -> tuple[list[Red], list[str]]:
    """Each test with its answer, and the notes. `gone` are no longer collected under their ids."""
    asking = _Asking(context, edits)
    asked_before = recent(context, "green")
    # Only a change to the code can clear such a test, and each change is tried once.
    unsettled = [
        red
        for red in gone
        if red.red_code and not asking.is_answered(red, asked_before.get(red.test))
        if asking.has_changed(red)
    ]
    reds = asking.answer([*passed, *unsettled])
    specific = {red.test for red in judging.most_specific(reds)}
    accepted = recent(context, "accept")
    findings: list[Finding] = []
    for position, red in enumerate(reds):
        differences = asking.judge.differences(red._replace(streak=None))
        kinds = {item.kind for item in differences}
        if red.subject == "command" and not kinds.isdisjoint(get_args(Hiding)):
            red = red._replace(old="not run")
        reds[position] = red._replace(checked_less=not kinds.isdisjoint(get_args(Weakening)))
        if red.test in specific and not _is_accepted(red, accepted.get(red.test)):
            judged = judging.findings_for(context, red.test, red.old, differences)
            findings += [item.finding for item in judged]
    findings.sort(key=lambda finding: finding.level != "error")
    findings += asking.judge.unread
    notes = [messages.at_the_run(item, is_enforced=context.config.enforce) for item in findings]
    if findings and asking.problem:
        notes.append(messages.not_run(asking.problem))
    return reds, notes[:_SHOWN]


def _is_accepted(red: Red, acceptance: Entry | None) -> bool:
    """Whether `heal accept` was run for it while it was red."""
    return bool(acceptance and red.streak and acceptance["at"] > red.streak.entries[0]["at"])


class _Asking:
    def __init__(self, context: Context, edits: Edits) -> None:
        self._context = context
        self._edits = edits
        self._change = Change(edits, context.config.markers)
        self.judge = judging.Judge(context, self._change)
        self.problem = ""
        """Why an old test gave no result."""

    def is_answered(self, red: Red, earlier: Entry | None) -> bool:
        """Whether the old test has been run since it was red, on the code as it is now."""
        if earlier is None or red.streak is None or earlier["at"] < red.streak.failures[-1]["at"]:
            return False
        then = Tree(self._edits.head.objects, earlier.get("tree"))
        was_fixed = Red.of_entry(earlier).old == "passes"
        return was_fixed or not any(map(files.is_code, then.changes(self._edits.head)))

    def has_changed(self, red: Red) -> bool:
        before = self.judge.committed(red)
        return before is not None and bool(self._changed_side(red, before))

    def answer(self, reds: Sequence[Red]) -> list[Red]:
        answered = [self._without_a_run(red) for red in reds]
        unknown = [red for red in answered if red.old == "not run"]
        if not unknown:
            return answered
        from heal_check.green import old_tests

        assert unknown[0].streak
        like = failures_in(unknown[0].streak, self._context.worktree)[-1]
        data_files = [path for red in unknown for path in red.files or () if _is_data(path)]
        tests = [red.first_id for red in unknown]
        answers = old_tests.run(self._context, self._change, tests, data_files, like)
        self.problem = next((answer.problem for answer in answers.values() if answer.problem), "")
        for position, red in enumerate(answered):
            if red.first_id in answers:
                answered[position] = red._replace(old=answers[red.first_id].result)
        return answered

    def _without_a_run(self, red: Red) -> Red:
        """The answer if it is known, and otherwise `not run`."""
        before = self.judge.committed(red)
        if before is None or not (side := self._changed_side(red, before)):
            return red
        assert red.streak
        failure = failures_in(red.streak, self._context.worktree)[-1]
        red_tree = Tree(self._edits.head.objects, failure.get("tree"))
        since_red = red_tree.changes(self._edits.head)
        was_the_old_test = all(red_tree.blob(path) == self._edits.base.blob(path) for path in side)
        is_only_that_side = all(path in side or is_test_side(path) for path in since_red)
        changed = [path for path in red.files or () if files.is_code(path) or files.is_script(path)]
        red = red._replace(files=(*side, *changed))
        if was_the_old_test and is_only_that_side:
            return red._replace(old="fails")
        return red._replace(old="not run")

    def _changed_side(self, red: Red, before: TestCase) -> list[str]:
        """The changed files of this test's own side. An edit to its neighbours is none."""
        side = data.data_of(self._change, before)
        side += [item.file for item in self.judge.rewrites()]
        if not self._change.test_sources:
            return side
        try:
            after = self._change.successor(before)
            if after is None:
                return [*side, before.file]
            old = changes.reading(self._change.base, before, red.first_id)
            new = changes.reading(self._change.head, after, red.first_id)
        except Unparsed:
            return [*side, *self._change.test_sources]
        if _outline(before) != _outline(after) or changes.essence(old) != changes.essence(new):
            side += [path for path in self._change.test_sources if path in old.files | new.files]
        return side


def _outline(test: TestCase) -> object:
    return test.id, [(mark.kind, mark.condition) for mark in test.marks], test.cases, test.rows


def _is_data(path: str) -> bool:
    return languages.of(path) is None and (is_test_side(path) or not files.is_script(path))
