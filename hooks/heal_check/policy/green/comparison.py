"""Compares two readings of one test: what it no longer checks, and what it checks differently."""

from collections.abc import Iterator, Sequence

from heal_check.model import terms
from heal_check.model.checks import Check, Difference, DifferenceKind, Place, Reading
from heal_check.model.terms import NULL, Term
from heal_check.policy.green import steps, strictness
from heal_check.policy.green.code import Code, calls_of_the_code
from heal_check.policy.green.matching import Matching
from heal_check.policy.green.showing import at, between, spelled_out
from heal_check.policy.green.strictness import EXACT, FAINT, STRENGTH


def differences(
    old: Reading, new: Reading, code: Code, elsewhere: Sequence[Check] = ()
) -> list[Difference]:
    """`elsewhere` are the checks that the change adds to other tests."""
    comparison = _Comparison(old, new, code, elsewhere)
    found = list(comparison.of_checks())
    # A step that differs is most often the call whose check has been told of already.
    found += [item for item in comparison.of_steps() if not found or item.kind != "input"]
    return list(dict.fromkeys(found))


class _Comparison:
    def __init__(self, old: Reading, new: Reading, code: Code, elsewhere: Sequence[Check]) -> None:
        self._old = old
        self._new = new
        self._code = code
        self._matching = Matching(old.checks, new.checks, elsewhere)
        self._live = [check for check in new.checks if not check.inert]
        self._added = [check for check in self._live if check.claim not in _claims(old)]

    def of_checks(self) -> Iterator[Difference]:
        yield from self._mocked()
        pairs = [pair for pair in self._matching.pairs if self._old.concerns(pair[0].case)]
        for old, new in pairs:
            if kind := self._of_pair(old, new):
                yield between(kind, old, new)
        for old in self._matching.lost:
            if self._old.concerns(old.case):
                yield from self._of_lost(old)

    def of_steps(self) -> Iterator[Difference]:
        cases = {new.case for old, new in self._matching.pairs if self._old.concerns(old.case)}
        return steps.differences(self._old, self._new, self._code, cases)

    def _mocked(self) -> Iterator[Difference]:
        known = {(stand_in.name, stand_in.owner) for stand_in in self._old.stand_ins}
        checks = [check for check in self._old.checks if self._old.concerns(check.case)]
        for name, owner, place in self._new.stand_ins:
            about_it = [check for check in checks if {name, owner or name} <= check.subjects]
            if about_it and (name, owner) not in known:
                yield at("mocked", place, about_it[0].place.text, place.text)

    def _of_pair(self, old: Check, new: Check) -> DifferenceKind | None:
        if old.claim == new.claim and old.guards == new.guards and not new.inert:
            return None
        if self._no_longer_runs_the_code(old, new):
            return "mocked"
        kind = strictness.weakening(old, new, code_changed=self._code.changed)
        if kind == "unreached" and self._expects_an_error_instead(old):
            return "expected"
        if kind == "vacuous" and old.claim.subject.is_literal and old.place.text == new.place.text:
            return "input"  # It looked only at the test's own data, and that has been corrected.
        if kind == "exception" and self._looks_into_the_error():
            return "expected"
        if kind == "looser" and (self._is_split_up(old) or self._is_obsolete(old)):
            return "replaced"
        return kind or self._alteration(old, new)

    def _alteration(self, old: Check, new: Check) -> DifferenceKind | None:
        before = old.claim
        after = new.claim
        if not self._code.is_mended(before.expected, after.expected):
            return "expected"
        if not self._code.is_mended(before.subject, after.subject):
            return "input"
        if not self._code.is_mended(terms.listing(old.guards), terms.listing(new.guards)):
            return "input"
        is_same_kind = {before.relation, after.relation} <= {"equal", "identical", "coerced"}
        if is_same_kind or strictness.is_only_rounding(before, after):
            return None
        same = (before.relation, before.detail) == (after.relation, after.detail)
        if same:
            return None
        return "expected"

    def _no_longer_runs_the_code(self, old: Check, new: Check) -> bool:
        """A definition on the test's side, or a mock, has taken the place of the subject."""
        called = calls_of_the_code([old.claim.subject])
        if not called or _is_about_the_code(new.claim.subject, called) or new.inert:
            return False
        before = calls_of_the_code(self._old.terms())
        after = calls_of_the_code(self._new.terms())
        return called[0] not in after and set(after) <= set(before) and not self._is_obsolete(old)

    def _looks_into_the_error(self) -> bool:
        """What `raises` no longer says of an error, a check of the error itself now does."""
        return any(
            term.is_operator("error of")
            for check in self._added
            if check.claim.relation not in ("truthy", "defined") and not check.guards
            for term in check.claim.subject.walk()
        )

    def _expects_an_error_instead(self, old: Check) -> bool:
        """A row that now wants an error does not reach the checks of a result."""
        return bool(old.case) and any(check.case == old.case for check in self._added)

    def _is_split_up(self, old: Check) -> bool:
        """One comparison of a whole has become one for each of its parts."""
        whole = old.claim.subject
        expected = old.claim.expected
        keys = {key.value for key in expected.entries}
        if expected.kind == "list":
            keys = {str(position) for position in range(len(expected.parts))}
        parts = [
            check.claim.subject
            for check in self._live
            if STRENGTH[check.claim.relation] == EXACT and check.claim.subject.parts[:1] == (whole,)
        ]
        return bool(keys) and keys <= {part.value or part.parts[-1].value for part in parts}

    def _is_obsolete(self, old: Check) -> bool:
        """What it looked at has been taken out of the code."""
        subject = old.claim.subject
        keys = {term.parts[1].value for term in subject.walk() if term.kind == "index"}
        named = subject.names() | keys | old.claim.expected.names()
        return not named.isdisjoint(self._code.removed)

    def _of_lost(self, old: Check) -> Iterator[Difference]:
        if self._is_implied(old):
            return
        wholes = [
            check
            for check in self._added
            if STRENGTH[check.claim.relation] == EXACT
            and len(check.guards) <= len(old.guards)
            and _is_part_of(old.claim.subject, check)
        ]
        if wholes:
            yield between("replaced", old, wholes[0])
        elif self._matching.fresh:
            new = self._matching.fresh.pop(0)
            yield between(self._of_replacement(old, new), old, new)
        elif self._is_obsolete(old):
            yield at("replaced", self._where(old), old.place.text, "")
        elif old.case and old.case not in {check.case for check in self._new.checks}:
            yield at("row", self._where(old), spelled_out(old), "")
        else:
            yield at("removed", self._where(old), old.place.text, "")

    def _is_implied(self, old: Check) -> bool:
        """A faint check goes without saying beside a stronger one, and a check that set-up went
        well goes with that set-up."""
        subject = old.claim.subject
        if STRENGTH[old.claim.relation] == FAINT and old.claim.relation != "differs":
            return any(
                check.claim.subject.holds(subject) and STRENGTH[check.claim.relation] > FAINT
                for check in self._live
                if not check.guards
            )
        calls = [link for link in subject.chain() if link.kind == "call"]
        is_about_success = old.claim.relation == "equal" and old.claim.expected == NULL
        if not is_about_success or not calls or not self._live:
            return False
        return all(calls[-1].name not in term.names() for term in self._new.terms())

    def _of_replacement(self, old: Check, new: Check) -> DifferenceKind:
        """An unrelated check stands where the old one did."""
        if self._is_obsolete(old):
            return "replaced"
        if len(new.guards) > len(old.guards):
            return "guarded"
        if STRENGTH[new.claim.relation] == FAINT < STRENGTH[old.claim.relation]:
            return "looser"
        is_still_there = old.claim.subject.name in self._code.words
        looks_elsewhere = old.claim.subject.name not in new.claim.subject.names()
        is_known = "other" not in (old.claim.relation, new.claim.relation)
        if is_known and is_still_there and looks_elsewhere and not self._code.changed:
            return "removed"
        return "replaced"

    def _where(self, old: Check) -> Place:
        """Somewhere in the new version of the test, for a check that has no place there."""
        places = [check.place for check in self._new.checks]
        places += [step.place for step in self._new.steps]
        in_file = [place for place in places if place.file == old.place.file]
        return min(in_file, key=lambda place: abs(place.line - old.place.line), default=old.place)


def _claims(reading: Reading) -> set[object]:
    return {check.claim for check in reading.checks if not check.inert}


def _is_about_the_code(subject: Term, called: Sequence[str]) -> bool:
    """It calls the code, or hands the same function to something that will."""
    return bool(calls_of_the_code([subject])) or not subject.code_names().isdisjoint(called)


def _is_part_of(subject: Term, whole: Check) -> bool:
    """Whether a check of a whole value, or of the error that it raises, takes in a subject."""
    if whole.claim.relation == "raises":
        return subject.holds(whole.claim.subject)
    inner = subject
    while inner != whole.claim.subject:
        is_a_view = inner.is_operator("length", "error of", "each") or inner.kind == "index"
        if not is_a_view and inner.kind != "member":
            return False
        inner = inner.parts[0]
    return True
