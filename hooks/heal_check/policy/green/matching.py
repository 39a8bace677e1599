"""Finds, for each check of a test's old version, the check that continues it."""

from collections.abc import Callable, Hashable, Sequence

from heal_check.model.checks import Check
from heal_check.model.terms import Term
from heal_check.policy.green.strictness import STRENGTH

Key = Callable[[Check], Hashable]
"""Checks match if their keys are equal. A key of None matches nothing."""
_MAX_TRIED = 30


def shape(term: Term) -> Term:
    """A term without its literals."""
    if term.is_literal or (term.kind in ("list", "map") and not term.names()):
        return Term("wildcard")
    return Term(term.kind, term.value, [shape(part) for part in term.parts])


def _telling_expectation(check: Check) -> Hashable:
    """`None`, `true` and small counts are expected of too many things to tell them apart."""
    expected = check.claim.expected
    is_telling = any(term.kind != "constant" and len(term.value) > 1 for term in expected.walk())
    if not is_telling:
        return None
    return expected


def _line_of_a_row(check: Check) -> Hashable:
    if not check.case:
        return None
    return check.case, check.place.text


def inputs_and_result(check: Check) -> Hashable:
    """Another function may be called with the same arguments, for the same result."""
    if not check.claim.subject.arguments:
        return None
    return check.claim.subject.parts[1:], check.claim.expected


def _all_but_the_last_name(check: Check) -> Hashable:
    """A field or a mock's method may have been renamed. Too many things are true or null for
    that to be told from another check."""
    claim = check.claim
    is_a_field = claim.subject.kind in ("member", "index")
    if not is_a_field or claim.expected.kind not in ("number", "text"):
        return None
    owner = claim.subject.parts[0]
    if claim.subject.value == "call_count" and owner.kind == "member":
        owner = owner.parts[0]
    return owner, claim.relation, claim.expected


_SURE: tuple[Key, ...] = (
    lambda check: (check.claim, check.guards, check.case),
    lambda check: (check.claim, check.guards),
    lambda check: check.claim,
    lambda check: (check.claim.subject, check.claim.relation),
    lambda check: (frozenset([check.claim.subject, check.claim.expected]), check.claim.relation),
)
_LIKELY: tuple[Key, ...] = (
    _line_of_a_row,
    _telling_expectation,
    lambda check: check.claim.subject,
)
_POSSIBLE: tuple[Key, ...] = (
    lambda check: (shape(check.claim.subject), check.claim.relation, check.claim.expected),
    lambda check: (shape(check.claim.subject), check.claim.relation),
    lambda check: check.place.text,
    inputs_and_result,
)


class Matching:
    """`elsewhere` are the checks that other tests gain, since an old one may have moved."""

    def __init__(self, old: Sequence[Check], new: Sequence[Check], elsewhere: Sequence[Check]):
        self.pairs: list[tuple[Check, Check]] = []
        self.lost = [check for check in old if not check.inert]
        """The old checks that nothing continues."""
        self.fresh = sorted((check for check in new if not check.inert), key=_preference)
        """The new checks that can fail, and continue nothing."""
        idle = {(check.claim, check.inert) for check in old}
        inert = [check for check in new if check.inert and (check.claim, check.inert) not in idle]
        moved = [check for check in elsewhere if not check.inert]

        self._match(self.fresh, _SURE)
        self._match(moved, _SURE)
        self._match(self.fresh, _LIKELY)
        self._match(inert, _SURE)
        self._match(self.fresh, _POSSIBLE)
        self._match_by(self.fresh, overlaps)
        self._match(inert, (*_LIKELY, *_POSSIBLE))
        self._match_by(inert, _is_made_vacuous)
        self._match(self.fresh, [_all_but_the_last_name])
        self._match(moved, [lambda check: check.claim.subject, inputs_and_result])

    def _match(self, candidates: list[Check], keys: Sequence[Key]) -> None:
        for key in keys:
            if not self.lost or not candidates:
                return
            waiting: dict[Hashable, list[Check]] = {}
            for check in candidates:
                waiting.setdefault(key(check), []).append(check)
            waiting.pop(None, None)
            for old in list(self.lost):
                if found := waiting.get(key(old)):
                    self._join(old, found.pop(0), candidates)

    def _match_by(self, candidates: list[Check], fits: Callable[[Check, Check], bool]) -> None:
        for old in list(self.lost):
            # Of a long table, those of the same row are the ones worth trying.
            nearest = sorted(candidates, key=lambda check: check.case != old.case)[:_MAX_TRIED]
            if new := next((check for check in nearest if fits(old, check)), None):
                self._join(old, new, candidates)

    def _join(self, old: Check, new: Check, candidates: list[Check]) -> None:
        self.pairs.append((old, new))
        self.lost.remove(old)
        candidates.remove(new)


def overlaps(old: Check, new: Check) -> bool:
    """Whether one looks at a part of what the other looks at, or at something made from it."""
    before = old.claim.subject
    after = new.claim.subject
    return after.holds(before) or (bool(after.parts) and before.holds(after))


def _is_made_vacuous(old: Check, new: Check) -> bool:
    """In a new table, a check that one row's flag switches off continues nothing."""
    return new.inert == "vacuous" and bool(new.case) == bool(old.case)


def _preference(check: Check) -> tuple[int, int]:
    """Of two checks that could continue an old one, the stronger does."""
    return len(check.guards), -STRENGTH[check.claim.relation]
