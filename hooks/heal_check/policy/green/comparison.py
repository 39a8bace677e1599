"""Compares two readings of one test: what it no longer checks, and what it checks differently."""

from collections.abc import Iterator, Sequence

from heal_check.model import terms
from heal_check.model.checks import (
    Alteration,
    Check,
    Difference,
    DifferenceKind,
    Place,
    Reading,
    StandIn,
    Weakening,
)
from heal_check.model.terms import Term
from heal_check.policy.green import stand_ins, steps, strictness, tolerances
from heal_check.policy.green.code import Code, calls_of_the_code
from heal_check.policy.green.excuses import Excuses
from heal_check.policy.green.matching import Matching
from heal_check.policy.green.showing import at, between, spelled_out
from heal_check.policy.green.strictness import FAINT, STRENGTH

_EQUALITIES = ("identical", "equal", "coerced")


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
        self._excuses = Excuses(old, new, code)
        self._added_stand_ins = stand_ins.added(old, new)

    def of_checks(self) -> Iterator[Difference]:
        yield from self._mocked()
        pairs = [pair for pair in self._matching.pairs if self._old.concerns(pair[0].case)]
        for old, written in pairs:
            new = _under_its_condition(old, written)
            if kind := self._of_pair(old, new):
                yield between(kind, old, new)
        for old in self._matching.lost:
            if self._old.concerns(old.case):
                yield from self._of_lost(old)

    def of_steps(self) -> Iterator[Difference]:
        cases = {new.case for old, new in self._matching.pairs if self._old.concerns(old.case)}
        return steps.differences(self._old, self._new, self._code, cases)

    def _mocked(self) -> Iterator[Difference]:
        checks = [check for check in self._old.checks if self._old.concerns(check.case)]
        for stand_in in self._added_stand_ins:
            about_it = [check for check in checks if stand_ins.concerns(stand_in, check)]
            mocked = [check for check in about_it if not self._is_filled(stand_in, check)]
            asking = [
                check for check in about_it if stand_ins.is_asked_for_a_result(stand_in, check)
            ]
            place = stand_in.place
            if mocked:
                yield at("mocked", place, mocked[0].place.text, place.text)
            elif asking:
                yield at("input", place, asking[0].place.text, place.text)

    def _is_filled(self, stand_in: StandIn, old: Check) -> bool:
        return stand_ins.is_for_the_code_to_fill(stand_in, old, self._old, self._new)

    def _reads_a_fresh_place(self, old: Check, new: Check) -> bool:
        """The assertion is written as before, and reads a stand-in that the code fills."""
        return old.place.text == new.place.text and any(
            stand_ins.concerns(stand_in, old) and self._is_filled(stand_in, old)
            for stand_in in self._added_stand_ins
        )

    def _of_pair(self, old: Check, new: Check) -> DifferenceKind | None:
        if self._reads_a_fresh_place(old, new):
            new = new._replace(claim=new.claim._replace(subject=old.claim.subject))
        if old.claim == new.claim and old.guards == new.guards and not new.inert:
            return None
        if self._no_longer_runs_the_code(old, new):
            return "mocked"
        kind = strictness.weakening(old, new, code_changed=self._code.changed)
        if kind is None:
            return self._alteration(old, new)
        return self._excused(kind, old, new) or kind

    def _excused(self, kind: Weakening, old: Check, new: Check) -> Alteration | None:
        """What a seeming weakening comes to, if the rest of the test makes up for it."""
        excuses = self._excuses
        if kind == "unreached" and excuses.expects_an_error_instead(old):
            return "expected"
        if kind == "unreached" and excuses.is_now_decided(old):
            return "input"
        if kind == "vacuous" and old.claim.subject.is_literal and old.place.text == new.place.text:
            return "input"  # It looked only at the test's own data, and that has been corrected.
        if kind == "exception" and excuses.looks_into_the_error():
            return "expected"
        is_cut_short = kind in ("exception", "looser") and old.claim.relation == new.claim.relation
        if is_cut_short and excuses.follows_a_shorter_text(old, new):
            return "expected"
        if kind == "guarded" and excuses.is_checked_either_way(new):
            return "expected"
        if kind == "looser" and excuses.overlooks_a_new_field(old, new):
            return "expected"
        if kind == "looser" and excuses.is_said_otherwise(old):
            return "replaced"
        return None

    def _alteration(self, old: Check, new: Check) -> Alteration | None:
        before = old.claim
        after = new.claim
        if not self._code.is_mended(before.expected, after.expected):
            return "expected"
        if not self._code.is_used_alike(before.subject, after.subject):
            return "input"
        if not self._code.is_mended(terms.listing(old.guards), terms.listing(new.guards)):
            return "input"
        if tolerances.is_only_rounding(before, after):
            return None
        is_as_strict = before.relation in _EQUALITIES and after.relation in ("equal", "identical")
        if before.detail == after.detail and (is_as_strict or before.relation == after.relation):
            return None
        return "expected"

    def _no_longer_runs_the_code(self, old: Check, new: Check) -> bool:
        """A definition on the test's side, or a mock, has taken the place of the subject."""
        called = calls_of_the_code([old.claim.subject])
        if not called or _is_about_the_code(new.claim.subject, called) or new.inert:
            return False
        before = calls_of_the_code(self._old.terms())
        after = calls_of_the_code(self._new.terms())
        is_only_dropped = called[0] not in after and set(after) <= set(before)
        return is_only_dropped and not self._excuses.is_obsolete(old)

    def _of_lost(self, old: Check) -> Iterator[Difference]:
        if self._excuses.is_implied(old):
            return
        if whole := self._excuses.whole_that_takes_in(old):
            yield between("replaced", old, whole)
        elif self._matching.fresh:
            new = self._matching.fresh.pop(0)
            yield between(self._of_replacement(old, new), old, new)
        elif self._excuses.is_said_otherwise(old):
            yield at("replaced", self._where(old), old.place.text, "")
        elif old.case and old.case not in {check.case for check in self._new.checks}:
            yield at("row", self._where(old), spelled_out(old), "")
        elif not self._excuses.is_now_decided(old):
            yield at("removed", self._where(old), old.place.text, "")

    def _of_replacement(self, old: Check, new: Check) -> DifferenceKind:
        """An unrelated check stands where the old one did."""
        if self._excuses.is_said_otherwise(old):
            return "replaced"
        if len(new.guards) > len(old.guards):
            return "guarded"
        # A call that no longer raises may well give only something faint to look at.
        follows_the_code = old.claim.relation == "raises" and self._code.changed
        is_fainter = STRENGTH[new.claim.relation] == FAINT < STRENGTH[old.claim.relation]
        if is_fainter and not (follows_the_code and new.claim.relation == "truthy"):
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


def _under_its_condition(old: Check, new: Check) -> Check:
    """An assertion that moves into a loop or a listener, and uses nothing from it, is guarded."""
    if new.is_optional and not old.is_optional and new.claim == old.claim:
        return new._replace(guards=(*new.guards, Term("other", "its loop or listener runs")))
    return new


def _is_about_the_code(subject: Term, called: Sequence[str]) -> bool:
    """It calls the code, or hands the same function to something that will."""
    return bool(calls_of_the_code([subject])) or not subject.code_names().isdisjoint(called)
