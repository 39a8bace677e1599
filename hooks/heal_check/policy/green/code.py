"""What the comparison of two tests needs to know of the code under test."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from heal_check.model.terms import Term
from heal_check.policy.green import golden

_OUTLINE = ("text", "number", "constant", "operator", "call")


class Code(NamedTuple):
    """What the same change does to the code."""

    changed: bool = False
    words: frozenset[str] = frozenset()
    """The words of the code that the test imports, as it is now."""
    removed: frozenset[str] = frozenset()
    """The names that the change takes out of the code."""
    is_the_same_file: Callable[[str, str], bool] = lambda old, new: False
    """Whether a new path only mends an old one, which led nowhere or to the same content."""
    gains_a_field: Callable[[set[str]], bool] = lambda keys: False
    """Whether the code that builds an object with these keys has come to set a further field."""

    def is_mended(self, old: Term, new: Term) -> bool:
        """Whether only names differ, and the code has none of those that were given up."""
        if old == new or self._has_mended_paths(old, new):
            return True
        if old.literals() != new.literals() or _outline(old) != _outline(new):
            return False
        return self.words.isdisjoint(old.names() - new.names())

    def _has_mended_paths(self, old: Term, new: Term) -> bool:
        before: list[str] = []
        after: list[str] = []
        if golden.without_paths(old, before) != golden.without_paths(new, after):
            return False
        return all(map(self.is_the_same_file, before, after))


def _outline(term: Term) -> Counter[tuple[str, str]]:
    return Counter((part.kind, part.value) for part in term.walk() if part.kind in _OUTLINE)


def calls_of_the_code(within: Sequence[Term]) -> list[str]:
    """The names of the functions and methods, the outermost first."""
    parts = (part for term in within for part in term.walk())
    return [part.name for part in parts if part.kind == "call" and part.root.kind == "code"]
