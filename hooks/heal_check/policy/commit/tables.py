"""Follows tests into and out of the rows of a table."""

import re
from collections.abc import Collection

from heal_check.model import ids
from heal_check.model.ids import TestId
from heal_check.model.source import COMPUTED_NAME, TestCase

_LITERAL = rb"""(["'`])((?:\\.|(?!\1).)*)\1|(?<![\w.])(\d+(?:\.\d+)?|[Tt]rue|[Ff]alse)\b"""


def case_id(test: TestCase, label: str) -> TestId:
    """The id under which a runner reports one labelled row of a test."""
    if test.id.endswith(COMPUTED_NAME):
        return test.id.removesuffix(COMPUTED_NAME) + label
    return ids.with_label(test.id, label)


def lost_rows(before: TestCase, after: TestCase, failing: Collection[TestId]) -> list[TestId]:
    """The failing cases whose rows are gone. A row that is only corrected leaves as many."""
    if not 0 < len(after.rows) < len(before.rows):
        return []
    if before.cases:
        lost = {case_id(before, label) for label in set(before.cases) - set(after.cases)}
        return sorted(lost.intersection(failing))
    return [test for test in failing if _is_lost(_filled_in(before.id, test), before, after)]


def _filled_in(template: TestId, reported: TestId) -> list[str]:
    """The words of a reported title that its row supplied."""
    if ids.place(template) != ids.place(reported):
        return []
    pattern = ids.title_pattern(ids.name(template)).replace(".*", "(.*)")
    match = re.fullmatch(pattern, ids.name(reported), re.S)
    if match:
        return _words(" ".join(match.groups()))
    return []


def _is_lost(words: list[str], before: TestCase, after: TestCase) -> bool:
    """Whether the row that fits some words best is gone, and no row that is left fits as well."""
    if not words:
        return False
    return max(_fit(words, row) for row in after.rows) < max(
        _fit(words, row) for row in before.rows
    )


def _fit(words: list[str], row: bytes) -> int:
    """A title mostly shows the first cells of its row, and in their order."""
    cells = _words(row.decode(errors="replace"))
    if cells[: len(words)] == words:
        return 3
    remaining = iter(cells)
    if all(word in remaining for word in words):
        return 2
    if set(words) <= set(cells):
        return 1
    return 0


def _words(content: str) -> list[str]:
    return re.findall(r"[^\W_]+", content)


def is_merged(test: TestCase, table: TestCase) -> bool:
    """Whether a test that is gone lives on as a row: with the body, the row has all its values."""
    values = _values(test.body)
    shared = _values(table.body)
    return any(values & _values(row) and values <= shared | _values(row) for row in table.rows)


def _values(source: bytes) -> set[bytes]:
    """The literals in some code, without the sentences that only word a failure."""
    found = {string or other for _, string, other in re.findall(_LITERAL, source)}
    return {value for value in found if b"%" not in value and value.count(b" ") < 2}
