"""Changes to source outside the test itself: special cases in the code, and hooks that lie."""

from collections.abc import Iterator, Sequence

from heal_check.green.change import Change, reader_of, reading
from heal_check.languages import Unparsed
from heal_check.languages.checks.modules import Module, lowered
from heal_check.languages.checks.sides import is_test_side
from heal_check.languages.project import Project
from heal_check.model.checks import Difference
from heal_check.model.ids import TestId
from heal_check.model.source import TestCase
from heal_check.policy.green.special_cases import Signs, special_cases


def special_cased(
    change: Change, test: TestCase, reported: TestId, paths: Sequence[str]
) -> Iterator[Difference]:
    """`test` is the base's declaration, and `paths` the changed files of code to look at."""
    reader = reader_of(test.file)
    if reader is None:
        return
    signs = Signs(reader.RUNNER_SIGNS, reader.CALLER_SIGNS, _is_a_test_path)
    for path in paths:
        try:
            old, new = (_module(side, path) for side in (change.base, change.head))
            read = reading(change.base, test, reported)
        except Unparsed:
            continue
        for kind, statement in special_cases(old.body, new.body, read, signs):
            place = new.place(statement)
            yield Difference(kind, path, max(place.line, 1), "", place.text)


def _is_a_test_path(written: str) -> bool:
    return is_test_side(written) or is_test_side(f"{written}/")


def rewrites(change: Change, path: str) -> Iterator[Difference]:
    """The new statements of a file on the test's side that turn a failure into a success."""
    reader = reader_of(path)
    if reader is None:
        return
    try:
        old, new = (_module(side, path) for side in (change.base, change.head))
    except Unparsed:
        return
    before = list(reader.rewrites(old.body))
    after = list(reader.rewrites(new.body))
    if len(after) <= len(before):
        return
    for statement in after:
        if statement not in before:
            _, line, written = new.place(statement)
            yield Difference("rewrites", path, max(line, 1), "", written)


def _module(project: Project, path: str) -> Module:
    """Raises Unparsed."""
    reader = reader_of(path)
    assert reader
    try:
        return lowered(project, path, reader.lower)
    except RecursionError:
        raise Unparsed("it is nested too deeply") from None
