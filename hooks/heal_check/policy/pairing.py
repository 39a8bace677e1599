"""Follows tests from one tree to another, through moves and renames."""

import re
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from heal_check.model import ids
from heal_check.model.ids import TestId
from heal_check.model.source import TestCase

_ALIKE = 0.6
_ALIKE_FOR_NAMESAKES = 0.5
_WEIGHT_OF_TITLES = 0.2
_MAX_COMPARISONS = 250_000


def squeezed(source: bytes) -> bytes:
    return b"".join(source.split())


# What a test may keep through a change, the surest sign first.
_KEYS: tuple[Callable[[TestCase], Hashable], ...] = (
    # Tests with one title are told apart by their bodies before their numbers.
    lambda test: (ids.unnumbered(test.id), test.body),
    lambda test: test.id,
    lambda test: (ids.title(test.id), squeezed(test.body)),
    lambda test: ids.name(test.id),
    lambda test: (test.file, ids.title(test.id)),
    lambda test: squeezed(test.body) or test.id,
    lambda test: ids.title(test.id),
)


class _Words(NamedTuple):
    body: set[bytes]
    title: set[str]


def pair(old: Sequence[TestCase], new: Sequence[TestCase]) -> dict[TestId, TestCase]:
    """For each new test's id, the old test that it continues."""
    pairing = _Pairing(old, new)
    for key in _KEYS:
        pairing.by_key(key)
    pairing.by_likeness()
    return pairing.pairs


class _Pairing:
    def __init__(self, old: Sequence[TestCase], new: Sequence[TestCase]) -> None:
        self.pairs: dict[TestId, TestCase] = {}
        # Those that have no partner yet.
        self._old = {test.id: test for test in old}
        self._new = {test.id: test for test in new}

    def _join(self, before: TestId, after: TestId) -> None:
        self.pairs[after] = self._old.pop(before)
        del self._new[after]

    def by_key(self, key: Callable[[TestCase], Hashable]) -> None:
        if not self._old or not self._new:
            return
        waiting: dict[Hashable, list[TestCase]] = {}
        for test in self._old.values():
            waiting.setdefault(key(test), []).append(test)
        for test in list(self._new.values()):
            candidates = waiting.get(key(test))
            if candidates and _may_continue(candidates[0], test):
                in_same_state = (other for other in candidates if _same_state(other, test))
                best = next(in_same_state, candidates[0])
                candidates.remove(best)
                self._join(best.id, test.id)

    def by_likeness(self) -> None:
        if not 0 < len(self._old) * len(self._new) <= _MAX_COMPARISONS:
            return
        new_words = [(test, _words(test)) for test in self._new.values()]
        candidates = []
        for before in self._old.values():
            old_words = _words(before)
            for after, words in new_words:
                score = _likeness(old_words, words)
                if score >= _ALIKE:
                    candidates.append((score, _same_state(before, after), before.id, after.id))
        for _, _, old_id, new_id in sorted(candidates, reverse=True):
            if old_id in self._old and new_id in self._new:
                self._join(old_id, new_id)


def _same_state(before: TestCase, after: TestCase) -> bool:
    return bool(before.disabled) == bool(after.disabled)


def _may_continue(before: TestCase, test: TestCase) -> bool:
    """A namesake in another file, with another body, is no excuse for a running test that went."""
    if before.file == test.file or before.disabled:
        return True
    return _likeness(_words(before), _words(test)) >= _ALIKE_FOR_NAMESAKES


def _words(test: TestCase) -> _Words:
    title = set(re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", ids.title(test.id)))
    return _Words(set(re.findall(rb"\w+", test.body)), title - {"test", "Test"})


def _likeness(first: _Words, second: _Words) -> float:
    """The share of words that two bodies have in common, helped a little by their titles."""
    body = len(first.body & second.body) / max(len(first.body | second.body), 1)
    title = len(first.title & second.title) / max(len(first.title | second.title), 1)
    return body + _WEIGHT_OF_TITLES * title
