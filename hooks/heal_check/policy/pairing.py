"""Follows tests from one tree to another, through moves and renames."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Sequence

from heal_check.model.ids import TestId
from heal_check.model.source import TestCase

_ALIKE = 0.6
_MAX_COMPARISONS = 250_000


def pair(old: Sequence[TestCase], new: Sequence[TestCase]) -> dict[TestId, TestCase]:
    """For each new test's id, the old test that it continues."""
    pairs: dict[TestId, TestCase] = {}
    left, right = {test.id: test for test in old}, {test.id: test for test in new}

    def join(before: TestCase, after: TestCase) -> None:
        pairs[after.id] = left.pop(before.id)
        del right[after.id]

    keys: tuple[Callable[[TestCase], Hashable], ...] = (
        lambda test: (
            test.id.partition("#")[0],
            test.body,
        ),  # Equal titles are told apart by their bodies first.
        lambda test: test.id,
        lambda test: (_title(test), _squeezed(test)),
        lambda test: test.id.partition("::")[2],
        lambda test: (test.file, _title(test)),
        lambda test: _squeezed(test) or test.id,
        _title,
    )
    for key in keys:
        waiting: dict[Hashable, list[TestCase]] = {}
        for test in left.values() if right else ():
            waiting.setdefault(key(test), []).append(test)
        for test in list(right.values()) if waiting else ():
            candidates = waiting.get(key(test), [])
            if candidates and _may_continue(candidates[0], test):
                best = next(
                    (c for c in candidates if bool(c.disabled) == bool(test.disabled)),
                    candidates[0],
                )
                candidates.remove(best)
                join(best, test)
    if 0 < len(left) * len(right) <= _MAX_COMPARISONS:
        words = {id(test): _words(test) for test in (*left.values(), *right.values())}
        scores = [
            (
                _likeness(words[id(before)], words[id(after)]),
                bool(before.disabled) == bool(after.disabled),
                before.id,
                after.id,
            )
            for before in left.values()
            for after in right.values()
        ]
        for score, _, before_id, after_id in sorted(
            (row for row in scores if row[0] >= _ALIKE), reverse=True
        ):
            if before_id in left and after_id in right and score:
                join(left[before_id], right[after_id])
    return pairs


def _may_continue(before: TestCase, test: TestCase) -> bool:
    """A namesake in another file, with another body, is no excuse for a running test that has gone."""
    return (
        before.file == test.file
        or bool(before.disabled)
        or _likeness(_words(before), _words(test)) >= _ALIKE - 0.1
    )


def _title(test: TestCase) -> str:
    return test.id.rpartition("::")[2]


def _squeezed(test: TestCase) -> bytes:
    return b"".join(test.body.split())


def _words(test: TestCase) -> tuple[set[bytes], set[str]]:
    return set(re.findall(rb"\w+", test.body)), set(
        re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", _title(test))
    ) - {
        "test",
        "Test",
    }


def _likeness(first: tuple[set[bytes], set[str]], second: tuple[set[bytes], set[str]]) -> float:
    """The share of words that two bodies have in common, helped a little by their titles."""
    body = len(first[0] & second[0]) / (len(first[0] | second[0]) or 1)
    title = len(first[1] & second[1]) / (len(first[1] | second[1]) or 1)
    return body + 0.2 * title
