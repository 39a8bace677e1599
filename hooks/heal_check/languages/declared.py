"""What every scanner does with the tests that it has found."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from heal_check.model import ids
from heal_check.model.ids import TestId
from heal_check.model.source import Mark, TestCase

INHERITED = Mark("hidden", 0, "it stands for the tests that a class inherits from another file")


class Helper(NamedTuple):
    """A function that runs only if something calls it by name."""

    name: str
    line: int
    body: bytes


def numbered(tests: Iterable[TestCase]) -> list[TestCase]:
    """Tests that share a title get `#2`, `#3` and so on, so that each has its own id."""
    seen: Counter[TestId] = Counter()
    result = []
    for test in tests:
        seen[test.id] += 1
        if seen[test.id] > 1:
            test = test._replace(id=ids.numbered(test.id, seen[test.id]))
        result.append(test)
    return result


def elsewhere(mark: Mark) -> Mark:
    """A mark from another file has no line in the test's, and cannot be lifted there."""
    return mark._replace(line=0, edit=None)
