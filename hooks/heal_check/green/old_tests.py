"""Runs the committed version of some tests on the new code, in a scratch folder."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from heal_check.context import Context
from heal_check.errors import HealError
from heal_check.execution.executor import Executor
from heal_check.execution.results import NoResult
from heal_check.green import files
from heal_check.green.change import Change
from heal_check.model.checks import OldResult
from heal_check.model.entries import Entry
from heal_check.model.ids import TestId


class Answer(NamedTuple):
    result: OldResult
    problem: str = ""
    """Why there is no result."""


def run(
    context: Context,
    change: Change,
    tests: Sequence[TestId],
    data_files: Sequence[str],
    like: Entry | None = None,
) -> Mapping[TestId, Answer]:
    """The base's test sources, and these data files, are laid over the head's tree."""
    base = change.edits.base
    paths = (*change.test_sources, *data_files)
    overrides: dict[str, bytes | None] = dict.fromkeys(paths)  # What the base lacks is removed.
    overrides |= {path: files.content(base, path) for path in paths if base.blob(path)}
    try:
        with Executor(context, like) as executor:
            results = executor.run(tests, change.edits.head.root, overrides, stores="copies")
    except (HealError, OSError) as error:
        return dict.fromkeys(tests, Answer("no result", str(error)))
    answers = {}
    for test in tests:
        try:
            has_passed = results.outcome(test).result == "passed"
        except NoResult as error:
            answers[test] = Answer("no result", str(error))
        else:
            answers[test] = Answer("passes" if has_passed else "fails")
    return answers
