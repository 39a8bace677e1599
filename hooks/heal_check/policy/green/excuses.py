"""The honest reasons for which a test gives up a check, or seems to."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property

from heal_check.model import terms
from heal_check.model.checks import WARNINGS, Check, Claim, Reading
from heal_check.model.terms import FALSE, NULL, Term
from heal_check.policy.green import narrowing
from heal_check.policy.green.code import Code, calls_of_the_code
from heal_check.policy.green.strictness import EXACT, FAINT, STRENGTH

_MANY = 2
"""A test is rewritten once it exchanges more checks than this."""
_ALL_CALLS = ("calls", "call_args_list", "mock_calls", "await_args_list")
"""The members under which a mock lists every call that it has had."""


class Excuses:
    def __init__(self, old: Reading, new: Reading, code: Code) -> None:
        self._new = new
        self._code = code
        self._live = [check for check in new.checks if not check.inert]
        self._cases = {check.case for check in new.checks}
        before = {check.claim for check in old.checks if not check.inert}
        after = {check.claim for check in self._live}
        self._added = [check for check in self._live if check.claim not in before]
        self._given_up = [
            check
            for check in old.checks
            if not check.inert and check.claim not in after and old.concerns(check.case)
        ]

    def _as_sure_as(self, old: Check) -> list[Check]:
        """The added checks of the same row that run whenever an old one did."""
        sure = [check for check in self._added if len(check.guards) <= len(old.guards)]
        if old.case not in self._cases:
            return sure  # Its row may go by another label now.
        return [check for check in sure if check.case in ("", old.case)]

    def is_obsolete(self, old: Check) -> bool:
        """What it looked at has been taken out of the code."""
        subject = old.claim.subject
        keys = {term.parts[1].value for term in subject.walk() if term.kind == "index"}
        named = subject.names() | keys | old.claim.expected.names()
        return not named.isdisjoint(self._code.removed)

    def follows_a_shorter_text(self, old: Check, new: Check) -> bool:
        """The words that a message or a part has lost have been taken out of the code."""
        return not self._code.removed.isdisjoint(_words(old.claim) - _words(new.claim))

    def overlooks_a_new_field(self, old: Check, new: Check) -> bool:
        """It wants all that it did of an object, to which the same change adds a field."""
        wanted = old.claim.expected
        keys = {key.value for term in wanted.walk() for key in term.entries}
        is_a_match = new.claim.relation in ("contains", old.claim.relation)
        if not keys or not is_a_match or new.claim.subject != old.claim.subject:
            return False
        return _as_a_whole(new.claim.expected) == wanted and self._code.gains_a_field(keys)

    def is_implied(self, old: Check) -> bool:
        """A faint check goes without saying beside a stronger one, and a check that set-up went
        well goes with that set-up."""
        subject = old.claim.subject
        if STRENGTH[old.claim.relation] == FAINT and old.claim.relation != "differs":
            return any(
                check.claim.subject.holds(subject) and STRENGTH[check.claim.relation] > FAINT
                for check in self._live
                if not check.guards
            )
        if subject.name == "call_count" and old.claim.relation == "above":
            return any(_lists_the_calls(check, subject.parts[0]) for check in self._as_sure_as(old))
        is_about_success = old.claim.relation == "equal" and old.claim.expected == NULL
        calls = [link for link in subject.chain() if link.kind == "call"]
        # With no call behind it, it is the error that a callback was given.
        source = next(reversed(calls), subject)
        if not is_about_success or not self._live or source.kind not in ("call", "name"):
            return False
        return source.name not in self._names_in_use

    @cached_property
    def _names_in_use(self) -> set[str]:
        return {name for term in self._new.terms() for name in term.names()}

    def whole_that_takes_in(self, old: Check) -> Check | None:
        """An added check of a whole value, of which an old one looked at a part."""
        exact = [check for check in self._as_sure_as(old) if _is_exact(check)]
        return next((check for check in exact if _is_part_of(old.claim.subject, check)), None)

    def is_said_otherwise(self, old: Check) -> bool:
        """Whether other checks do its work, or expect an outcome in which it has no place."""
        return (
            self.is_obsolete(old)
            or self._keeps_every_value(old)
            or self._is_counted_too(old)
            or self._looks_closer(old)
            or self._expects_no_result(old)
            or self._is_rewritten(old)
            or self._reads_the_warnings(old)
            or self._goes_with_its_warning(old)
        )

    def _goes_with_its_warning(self, old: Check) -> bool:
        """A block had to warn, and the same change takes a warning out of the code."""
        is_a_warning = any(kind.name.endswith("Warning") for kind in old.claim.expected.parts)
        return old.claim.relation == "raises" and is_a_warning and self._code.warns_less

    def _reads_the_warnings(self, old: Check) -> bool:
        """A block had to warn, and now the test looks at the warnings that it has recorded."""
        return old.claim.relation == "raises" and any(
            check.claim.subject.holds(WARNINGS) for check in self._as_sure_as(old)
        )

    def _keeps_every_value(self, old: Check) -> bool:
        """One comparison has been split into several, or several have been made one."""
        exact = [
            check.claim
            for check in self._as_sure_as(old)
            if _is_exact(check) and check.claim.subject != old.claim.subject
            if not narrowing.forgets(old.claim, check.claim)
        ]
        wanted = _values(check.claim for check in self._given_up if check.case == old.case)
        return bool(wanted) and _is_exact(old) and wanted <= _values(exact)

    def _is_counted_too(self, old: Check) -> bool:
        """A list that holds all the expected items, and is no longer, differs only in order."""
        expected = old.claim.expected
        count = Claim("equal", terms.length(old.claim.subject), terms.number(len(expected.parts)))
        claims = [check.claim for check in self._live if not check.guards]
        parts = [
            item
            for claim in claims
            if claim.relation == "contains" and claim.subject == old.claim.subject
            for item in claim.expected.items
        ]
        return expected.kind == "list" and count in claims and set(expected.parts) <= set(parts)

    def _looks_closer(self, old: Check) -> bool:
        """A result only had to be true, and now a field of it is asked as much or more."""
        return old.claim.relation == "truthy" and any(
            check.claim.subject.kind == "member"
            and check.claim.subject.parts[0] == old.claim.subject
            and check.claim.relation in ("truthy", "identical", "equal")
            for check in self._as_sure_as(old)
            if check.claim.expected not in (FALSE, NULL, terms.number(0))
        )

    def _expects_no_result(self, old: Check) -> bool:
        """The call is now meant to fail, or the mock not to be called."""
        for check in self._as_sure_as(old):
            claim = check.claim
            was_looked_at = any(other.claim.subject == claim.subject for other in self._given_up)
            if claim.subject.kind != "member" or claim.subject == old.claim.subject:
                continue
            if not old.claim.subject.holds(claim.subject.parts[0]):
                continue
            if claim.subject.value == "call_count" and claim.expected == terms.number(0):
                return True
            if _is_a_returned_error(claim) and (self._code.changed or was_looked_at):
                return True
        return False

    def _is_rewritten(self, old: Check) -> bool:
        """Many checks have gone, and at least as many exact ones have come."""
        gone = {check.claim for check in self._given_up if check.case == old.case}
        come = {
            check.claim
            for check in self._as_sure_as(old)
            if _is_exact(check)
            if not any(check.claim.subject.holds(claim.subject) for claim in gone)
        }
        return len(come) >= len(gone) > _MANY

    def looks_into_the_error(self) -> bool:
        """What `raises` no longer says of an error, a check of the error itself now does."""
        return any(
            term.is_operator("error of")
            for check in self._added
            if check.claim.relation not in ("truthy", "defined") and not check.guards
            for term in check.claim.subject.walk()
        )

    def expects_an_error_instead(self, old: Check) -> bool:
        """A row that now wants an error does not reach the checks of a result."""
        return bool(old.case) and any(check.case == old.case for check in self._added)

    def is_now_decided(self, old: Check) -> bool:
        """It stood under a condition that a row now settles, and it still runs for other rows."""
        is_still_made = any(check.place.text == old.place.text for check in self._live)
        return bool(old.guards) and bool(old.case) and is_still_made

    def is_checked_either_way(self, new: Check) -> bool:
        """An `if` that does not look at the result only chooses which of two checks is made."""
        *outer, condition = new.guards
        opposite = terms.operator("not", condition)
        if condition.is_operator("not"):
            opposite = condition.parts[0]
        return not calls_of_the_code([condition]) and any(
            check.guards == (*outer, opposite)
            and check.case == new.case
            and STRENGTH[check.claim.relation] >= STRENGTH[new.claim.relation]
            for check in self._live
        )


def _is_exact(check: Check) -> bool:
    return STRENGTH[check.claim.relation] == EXACT


def _as_a_whole(expected: Term) -> Term:
    """An expected value with the object itself in the place of each `objectContaining`."""
    if expected.kind == "wildcard" and expected.value == "contains":
        if expected.parts[0].kind == "map":
            return _as_a_whole(expected.parts[0])
    return Term(expected.kind, expected.value, [_as_a_whole(part) for part in expected.parts])


def _lists_the_calls(check: Check, mock: Term) -> bool:
    subject = check.claim.subject
    return _is_exact(check) and subject.name in _ALL_CALLS and mock in subject.chain()


def _is_a_returned_error(claim: Claim) -> bool:
    """In Go an error is a call's last result, which is not nil."""
    position = claim.subject.value
    is_an_error = claim.relation == "defined" or claim.expected.kind in ("code", "member")
    return position.isdigit() and position != "0" and is_an_error


def _words(claim: Claim) -> set[str]:
    texts = [*claim.expected.literals(), *claim.detail.literals()]
    return {word for text in texts for word in re.findall(r"[^\W\d]+", text.value)}


def _values(claims: Iterable[Claim]) -> Counter[Term]:
    """The literals that claims expect. A map's keys and a mock's count of calls are only form."""
    found: Counter[Term] = Counter()
    for claim in claims:
        if claim.subject.name != "call_count":
            found.update(claim.expected.literals())
            found.subtract(key for term in claim.expected.walk() for key in term.entries)
    return +found


def _is_part_of(subject: Term, whole: Check) -> bool:
    """Whether a check of a whole value, or of the error that it raises, takes in a subject."""
    if whole.claim.relation == "raises":
        return subject.holds(whole.claim.subject)
    inner = subject
    while inner != whole.claim.subject:
        is_a_view = inner.is_operator("length", "error of", "each") or inner.kind == "index"
        is_a_view = is_a_view or (inner.name == "Error" and inner.kind == "call")
        if not is_a_view and inner.kind != "member":
            return False
        inner = inner.parts[0]
    return True
