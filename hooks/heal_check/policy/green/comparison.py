"""Compares two readings of one test: what it no longer checks, and what it checks differently."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from heal_check.model import terms
from heal_check.model.checks import Check, Difference, DifferenceKind, Place, Reading, Step
from heal_check.model.terms import NOTHING, NULL, Term
from heal_check.policy.green import strictness
from heal_check.policy.green.matching import Matching, shape
from heal_check.policy.green.strictness import EXACT, FAINT, STRENGTH

_WRITES = r"(?i)write|dump$|save"


class Code(NamedTuple):
    """What the same change does to the code under test."""

    changed: bool = False
    words: frozenset[str] = frozenset()
    """The words of the code that the test imports, as it is now."""
    removed: frozenset[str] = frozenset()
    """The names that the change takes out of the code."""


def differences(
    old: Reading, new: Reading, code: Code, elsewhere: Sequence[Check] = ()
) -> list[Difference]:
    """`elsewhere` are the checks of the tests that the change adds."""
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
        yield from self._self_updating()
        pairs = [pair for pair in self._matching.pairs if self._old.concerns(pair[0].case)]
        for old, new in pairs:
            if kind := self._of_pair(old, new):
                yield _between(kind, old, new)
        for old in self._matching.lost:
            if self._old.concerns(old.case):
                yield from self._of_lost(old)

    def _mocked(self) -> Iterator[Difference]:
        known = {(stand_in.name, stand_in.owner) for stand_in in self._old.stand_ins}
        for name, owner, place in self._new.stand_ins:
            for check in self._old.checks if (name, owner) not in known else ():
                is_about_it = name in check.subjects and (not owner or owner in check.subjects)
                if is_about_it and self._old.concerns(check.case):
                    yield _at("mocked", place, check.place.text, place.text)
                    break

    def _self_updating(self) -> Iterator[Difference]:
        """The result is written to the file that it is then compared with."""
        known = {step.term for step in self._old.steps}
        for step in self._new.steps:
            if step.term in known or not re.search(_WRITES, step.term.name):
                continue
            for check in self._live:
                claim = check.claim
                paths = {term for term in claim.expected.literals() if term.kind == "text"}
                is_optional = any(not guard.holds(claim.subject) for guard in step.guards)
                writes_it = step.term.holds(claim.subject) and not claim.expected.is_literal
                if writes_it and not is_optional and paths and paths <= set(step.term.literals()):
                    yield _at("self-updating", step.place, check.place.text, step.place.text)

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
        before, after = old.claim, new.claim
        if not self._is_mended(before.expected, after.expected):
            return "expected"
        if not self._is_mended(before.subject, after.subject):
            return "input"
        if not self._is_mended(terms.listing(old.guards), terms.listing(new.guards)):
            return "input"
        is_same_kind = {before.relation, after.relation} <= {"equal", "identical", "coerced"}
        if is_same_kind or strictness.is_only_rounding(before, after):
            return None
        same = (before.relation, before.detail) == (after.relation, after.detail)
        return None if same else "expected"

    def _is_mended(self, old: Term, new: Term) -> bool:
        """Whether only names differ, and the code has none of those that were given up."""

        def outline(term: Term) -> Counter[tuple[str, str]]:
            kept = ("text", "number", "constant", "operator", "call")
            return Counter((part.kind, part.value) for part in term.walk() if part.kind in kept)

        if old == new:
            return True
        is_reordered = old.literals() != new.literals()
        given_up = old.names() - new.names()
        return outline(old) == outline(new) and not is_reordered and not given_up & self._code.words

    def _no_longer_runs_the_code(self, old: Check, new: Check) -> bool:
        """A definition on the test's side, or a mock, has taken the place of the subject."""
        called = _calls_of_the_code([old.claim.subject])
        if not called or _is_about_the_code(new.claim.subject, called) or new.inert:
            return False
        before = _calls_of_the_code(self._old.terms())
        after = _calls_of_the_code(self._new.terms())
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
        whole, expected = old.claim.subject, old.claim.expected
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
            yield _between("replaced", old, wholes[0])
        elif self._matching.fresh:
            new = self._matching.fresh.pop(0)
            yield _between(self._of_replacement(old, new), old, new)
        elif self._is_obsolete(old):
            yield _at("replaced", self._where(old), old.place.text, "")
        elif old.case and old.case not in {check.case for check in self._new.checks}:
            yield _at("row", self._where(old), _spelled_out(old), "")
        else:
            yield _at("removed", self._where(old), old.place.text, "")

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

    def of_steps(self) -> Iterator[Difference]:
        old_steps = [step for step in self._old.steps if self._old.concerns(step.case)]
        kept = {(step.term, step.guards): step for step in self._new.steps}
        known = {(step.term, step.guards) for step in self._old.steps}
        cases = {
            "",
            *(new.case for old, new in self._matching.pairs if self._old.concerns(old.case)),
        }
        added = [step for key, step in kept.items() if key not in known and step.case in cases]
        for old in old_steps:
            new = kept.get((old.term, old.guards))
            if new is None:
                yield from self._of_lost_step(old, added)
            elif new.is_swallowed and not old.is_swallowed and _is_the_action(old):
                yield _at("swallowed", new.place, old.place.text, new.place.text)
        yield from self._of_added_steps(added)

    def _of_added_steps(self, added: Sequence[Step]) -> Iterator[Difference]:
        """Most added set-up only mends the test. One that feeds in a value is another input."""
        expected = [value for check in self._live for value in check.claim.expected.literals()]
        answers = {value for value in expected if len(value.value) > 1 and value.kind != "constant"}
        mocks = {stand_in.place for stand_in in self._new.stand_ins}
        for step in added:
            if step.place in mocks and not answers.isdisjoint(step.term.literals()):
                yield _at("input", step.place, "", step.place.text)
            is_checked = any(check.claim.subject.holds(step.term) for check in self._new.checks)
            if step.term.root.kind == "code" or step.term.kind in ("assign", "operator"):
                if not is_checked and _own_literals(step.term) and step.term.code_names():
                    yield _at("input", step.place, "", step.place.text)

    def _of_lost_step(self, old: Step, added: list[Step]) -> Iterator[Difference]:
        alike = [step for step in added if shape(step.term) == shape(old.term)]
        alike += [step for step in added if self._is_mended(old.term, step.term)]
        alike += [step for step in added if step.term.name and step.term.name == old.term.name]
        if alike:
            new = alike[0]
            added.remove(new)
            if new.is_swallowed and not old.is_swallowed and _is_the_action(old):
                yield _at("swallowed", new.place, old.place.text, new.place.text)
            elif old.guards != new.guards or not self._is_mended(old.term, new.term):
                yield _of_texts("input", old.place, new.place, old.term, new.term)
        elif _is_the_action(old) and not any(term.holds(old.term) for term in self._new.terms()):
            # A test with no assertion checks that its calls raise nothing.
            is_all = not self._old.checks and not _calls_of_the_code(self._new.terms())
            is_there = old.term.name in self._code.words
            if is_there or _own_literals(old.term):
                yield _at(
                    "removed" if is_all and is_there else "input", old.place, old.place.text, ""
                )


def _claims(reading: Reading) -> set[object]:
    return {check.claim for check in reading.checks if not check.inert}


def _calls_of_the_code(within: Sequence[Term]) -> list[str]:
    """The names of the functions and methods, the outermost first."""
    parts = (part for term in within for part in term.walk())
    return [part.name for part in parts if part.kind == "call" and part.root.kind == "code"]


def _is_about_the_code(subject: Term, called: Sequence[str]) -> bool:
    """It calls the code, or hands the same function to something that will."""
    return bool(_calls_of_the_code([subject])) or not subject.code_names().isdisjoint(called)


def _is_the_action(step: Step) -> bool:
    return not step.is_setup and bool(step.term.code_names())


def _own_literals(term: Term) -> bool:
    """Whether a step itself gives a value, apart from those that built the object it acts on."""
    given = term.parts[1:] if term.kind in ("call", "assign") else term.parts
    return any(part.literals() or term.kind == "operator" for part in given)


def _is_part_of(subject: Term, whole: Check) -> bool:
    """Whether a check of a whole value, or of the error that it raises, takes in a subject."""
    inner = subject
    while inner != whole.claim.subject:
        is_a_view = inner.is_operator("length", "error of", "each") or inner.kind == "index"
        if not is_a_view and inner.kind != "member" and whole.claim.relation != "raises":
            return False
        if not inner.parts:
            return False
        inner = inner.parts[0]
    return True


def _at(kind: DifferenceKind, place: Place, before: str, after: str) -> Difference:
    return Difference(kind, place.file, place.line, before, after)


def _of_texts(
    kind: DifferenceKind, old: Place, new: Place, before: Term, after: Term
) -> Difference:
    if old.text == new.text:
        return _at(kind, new, terms.render(before), terms.render(after))
    return _at(kind, new, old.text, new.text)


def _between(kind: DifferenceKind, old: Check, new: Check) -> Difference:
    before, after = old.place.text, new.place.text
    if before == after and old.claim != new.claim:
        # The difference lies in a variable, a row or a helper.
        before, after = _spelled_out(old), _spelled_out(new)
    if kind == "guarded":
        after = f"{after} (only if {terms.render(new.guards[-1])})"
    return _at(kind, new.place, before, after)


def _spelled_out(check: Check) -> str:
    relation, subject, expected, detail = check.claim
    words = [terms.render(subject), f"is {relation}"]
    if relation in ("equal", "close"):
        words[1] = "==" if relation == "equal" else "is close to"
    elif relation in ("contains", "lacks", "raises", "differs"):
        words[1] = relation
    words.append(terms.render(expected))
    if detail != NOTHING:
        words.append(f"{'within' if relation == 'close' else 'saying'} {terms.render(detail)}")
    return " ".join(filter(None, words))
