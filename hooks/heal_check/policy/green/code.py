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
    warns_less: bool = False
    """The change takes out a line of the code that gives a warning."""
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

    def is_used_alike(self, old: Term, new: Term) -> bool:
        """Whether the code is given the same values, though a key or a signature is mended."""
        return self.is_mended(old, new) or self.is_mended(old, self._as_before(old, new))

    def _as_before(self, old: Term, new: Term) -> Term:
        """The new term, with the old one's spelling wherever only that differs."""
        if old == new:
            return new
        parts = list(new.parts)
        field = _field_read_by(old)
        if field and field == _field_read_by(new):
            return Term(
                old.kind, old.value, [self._as_before(old.parts[0], parts[0]), *old.parts[1:]]
            )
        if old.kind != new.kind:
            return new
        if new.kind == "pair" and self._is_a_mended_key(old.parts[0], parts[0]):
            parts[0] = old.parts[0]
        if new.kind == "call" and new.root.kind == "code" and len(parts) > len(old.parts):
            parts[1:] = [part for part in parts[1:] if part in old.parts or not _is_plumbing(part)]
        if len(parts) != len(old.parts):
            return new
        return Term(new.kind, new.value, list(map(self._as_before, old.parts, parts)))

    def _is_a_mended_key(self, old: Term, new: Term) -> bool:
        """The code knows the new key, and has never heard of the old one."""
        if old.kind != "text" or new.kind != "text" or not old.value.isidentifier():
            return False
        is_only_the_case = old.value.lower() == new.value.lower()
        return not is_only_the_case and old.value not in self.words and new.value in self.words

    def _has_mended_paths(self, old: Term, new: Term) -> bool:
        before: list[str] = []
        after: list[str] = []
        if golden.without_paths(old, before) != golden.without_paths(new, after):
            return False
        return all(map(self.is_the_same_file, before, after))


def _field_read_by(term: Term) -> str:
    """`slip.gross` and `slip["gross"]` read the same field."""
    if term.kind == "member":
        return term.value
    if term.kind == "index" and term.parts[1].kind == "text":
        return term.parts[1].value
    return ""


def _is_plumbing(argument: Term) -> bool:
    """An argument that carries no value, such as a context, a fixture or a bare mock."""
    return all(term.kind in ("name", "member", "call", "keyword") for term in argument.walk())


def _outline(term: Term) -> Counter[tuple[str, str]]:
    return Counter((part.kind, part.value) for part in term.walk() if part.kind in _OUTLINE)


def calls_of_the_code(within: Sequence[Term]) -> list[str]:
    """The names of the functions and methods, the outermost first."""
    parts = (part for term in within for part in term.walk())
    return [part.name for part in parts if part.kind == "call" and part.root.kind == "code"]
