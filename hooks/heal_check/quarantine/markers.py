"""Works out a test file's content with markers lifted or added. Nothing here writes a file."""

import os
from collections.abc import Collection, Sequence
from typing import NamedTuple

from heal_check import languages
from heal_check.context import Context
from heal_check.errors import Refused, UsageError
from heal_check.git.objects import Missing
from heal_check.git.tree import Tree
from heal_check.languages.project import Project, editor, lift
from heal_check.model import ids
from heal_check.model.ids import TestId
from heal_check.model.source import Mark, MarkKind, TestCase
from heal_check.quarantine import messages

_DISABLING: tuple[MarkKind, ...] = ("skip", "ci")
_BLOCKING: tuple[MarkKind, ...] = (*_DISABLING, "todo")


class NotRunnable(UsageError):
    """A test cannot be run alone, for a reason that lies in its own source."""


class Marked(NamedTuple):
    file: str
    content: bytes
    carrier: TestId
    """What carries the marker: the test itself, or the function that it is a case of."""


def declarations(project: Project, test: TestId) -> list[TestCase]:
    try:
        return project.declarations(test)
    except languages.Unparsed as error:
        raise NotRunnable(messages.does_not_parse(test, error.line, str(error))) from None


def blocking(cases: Sequence[TestCase], test: TestId, *, failing: bool = False) -> list[Mark]:
    """The marks that keep a test from giving a result.

    A skip for a platform or a missing dependency stays, unless the test is failing here.
    """
    kinds = (*_BLOCKING, "conditional") if failing else _BLOCKING
    covering = [case for case in cases if ids.covers(case.id, test)]
    return [mark for case in covering for mark in case.marks if mark.kind in kinds]


def lifted_for_good(
    project: Project, file: str, passing: Collection[TestId]
) -> tuple[bytes, set[TestId]]:
    """The file without the markers of the passing tests, and the tests which that frees.

    A marker that several tests share is lifted only if all of them pass.
    """
    marks = {
        test.id: [mark for mark in test.marks if mark.kind in _DISABLING]
        for test in project.tests(file)
    }
    needed = {mark.edit for test, own in marks.items() if test not in passing for mark in own}
    freed = {
        test
        for test, own in marks.items()
        if own and all(mark.edit and mark.edit not in needed for mark in own)
    }
    content = lift(file, project.peek(file), [mark for test in freed for mark in marks[test]])
    return content, freed


def marked(context: Context, test: TestId, note: str, *, whole: bool) -> Marked:
    """The test's file with heal's marker in place of any typed one. Raises Refused.

    `whole` marks the test's function, with all of its cases.
    """
    project = context.project()
    cases = declarations(project, test)
    if not cases and _is_in_an_unread_language(context, test):
        raise Refused(messages.in_an_unread_language(test))
    if not cases:
        raise Refused(messages.nowhere_to_mark(test))
    file = cases[0].file
    source = lift(file, project.peek(file), _typed_marks(context, project, cases, test))
    project.edited[file] = source
    function = next(case for case in project.declarations(test) if not case.case_of)
    if not whole and languages.function_of(test) != test:
        try:
            content = editor(file).add_marker(source, function._replace(id=test), note, project)
            return Marked(file, content, test)
        except Refused:  # The case is not written out in the source.
            pass
    return Marked(file, editor(file).add_marker(source, function, note, project), function.id)


def _typed_marks(
    context: Context, project: Project, cases: list[TestCase], test: TestId
) -> list[Mark]:
    """The markers that heal's replaces. One that HEAD has on other tests too has to stay."""
    file = cases[0].file
    try:
        committed = context.project(Tree(context.objects, context.head)).tests(file)
    except (languages.Unparsed, Missing):
        committed = []
    own = {case.id for case in cases}
    on_others_at_head = {
        mark.text for case in committed if case.id not in own for mark in case.marks
    }
    on_others_now = {
        mark.edit for case in project.tests(file) if case.id not in own for mark in case.marks
    }
    return [
        mark
        for mark in blocking(cases, test)
        if not (mark.edit in on_others_now and mark.text in on_others_at_head)
    ]


def _is_in_an_unread_language(context: Context, test: TestId) -> bool:
    """Its id comes from a report, and starts with a class or with a file that heal cannot read."""
    place = ids.place(test)
    is_a_package = os.path.isdir(f"{context.root}/{place}")
    return ids.has_name(test) and languages.of(place) is None and not is_a_package
