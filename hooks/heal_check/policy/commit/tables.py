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


def lost_rows(
    before: TestCase, after: TestCase, failing: Collection[TestId], *, code_changes: bool
) -> list[TestId]:
    """The failing cases whose rows are gone. A row that is only corrected leaves as many."""
    if not 0 < len(set(after.rows)) < len(set(before.rows)):
        return []
    lost = [test for test in sorted(failing) if _has_lost_its_row(test, before, after)]
    # Rows that share a title fail as one. With no fix beside it, the removal is what mends them.
    if before.id in failing and not code_changes and set(after.rows) < set(before.rows):
        lost.append(before.id)
    return lost


def _has_lost_its_row(reported: TestId, before: TestCase, after: TestCase) -> bool:
    for label in before.cases:
        if case_id(before, label) == reported:
            return label not in after.cases
    for index, row in enumerate(before.rows):
        if _is_numbered(reported, before.id, index):
            return row not in after.rows
    return _is_lost(_filled_in(before.id, reported), before, after)


def _is_numbered(reported: TestId, declared: TestId, index: int) -> bool:
    """Whether a reported title names a row by its place in the table."""
    if ids.is_below(reported, declared):
        return re.match(rf"case_0*{index + 1}(?!\d)", ids.title(reported)) is not None  # rstest
    filled = declared.replace("%#", str(index)).replace("%$", str(index + 1))  # Jest and Vitest
    return filled != declared and ids.covers(filled, reported)


def _filled_in(template: TestId, reported: TestId) -> list[str]:
    """The words of a reported title that its row supplied."""
    if ids.place(template) != ids.place(reported):
        return []
    if ids.is_below(reported, template):
        return _words(ids.title(reported))
    pattern = ids.title_pattern(ids.name(template)).replace(".*", "(.*)")
    match = re.fullmatch(pattern, ids.name(reported), re.S)
    if match:
        return _words(" ".join(match.groups()))
    return []


def _is_lost(words: list[str], before: TestCase, after: TestCase) -> bool:
    """Whether the row that fits some words best is gone, and no row that is left fits as well."""
    if not words:
        return False
    best_before = max(_fit(words, row) for row in before.rows)
    best_after = max(_fit(words, row) for row in after.rows)
    return best_after < best_before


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
    return re.findall(r"[^\W_]+", content.lower())


def is_merged(test: TestCase, table: TestCase) -> bool:
    """Whether a test that is gone lives on as a row: with the body, the row has all its values."""
    values = _values(test.body)
    shared = _values(table.body)
    return any(values & _values(row) and values <= shared | _values(row) for row in table.rows)


def _values(source: bytes) -> set[bytes]:
    """The literals in some code, without the sentences that only word a failure."""
    found = {string or other for _, string, other in re.findall(_LITERAL, source)}
    return {value for value in found if b"%" not in value and value.count(b" ") < 2}
