"""Turns a condition into claims, so that `assert a == b` and `assertEqual(a, b)` read alike."""

from heal_check.languages.checks.folding import fold, truth
from heal_check.model import terms
from heal_check.model.checks import OR_EQUAL, Claim, Relation
from heal_check.model.terms import FALSE, NOTHING, NULL, TRUE, UNDEFINED, ZERO, Term, as_number

_OPPOSITES: dict[Relation, Relation] = {
    "identical": "differs",
    "equal": "differs",
    "coerced": "differs",
    "unordered": "differs",
    "close": "differs",
    "differs": "equal",
    "contains": "lacks",
    "lacks": "contains",
    "above": "below",
    "below": "above",
    "truthy": "falsy",
    "falsy": "truthy",
}
_CONDITIONS = (
    *("not", "and", "or", "==", "!=", "<", "<=", ">", ">=", "in", "instanceof", "close"),
    "coerced",  # Around a comparison that converts its sides first, as JavaScript's `==` does.
)

_SMALL = 0.02
"""A bound this near to a value only allows for rounding, and is read as a tolerance."""
_SIGNIFICANT_PLACES = 12


def condition(term: Term, holds: bool = True) -> list[Claim]:
    """The claims that a condition makes if it must hold, or must not."""
    if term.is_operator("not"):
        return condition(term.parts[0], not holds)
    if term.is_operator("coerced"):
        return [_coerced(claim) for claim in condition(term.parts[0], holds)]
    if term.is_operator("and", "or"):
        sides = [condition(part, holds) for part in term.parts]
        if (term.value == "and") == holds:
            return _all_of([claim for side in sides for claim in side])
        return _any_of(term, sides, holds)
    if term.is_operator("==", "!=") and term.parts[1] in (TRUE, FALSE):
        if term.parts[0].is_operator(*_CONDITIONS):
            agrees = (term.value == "==") == (term.parts[1] == TRUE)
            return condition(term.parts[0], holds == agrees)
    return stated([_simple(term)], holds)


def _coerced(claim: Claim) -> Claim:
    # A length is a number whatever the code does, so there is nothing to convert.
    if claim.relation == "equal" and not claim.subject.is_operator("length"):
        return claim._replace(relation="coerced")
    return claim


def stated(found: list[Claim], holds: bool) -> list[Claim]:
    """Claims as they are if they must hold, and denied if they must not."""
    if holds:
        return found
    return [negated(claim) for claim in found]


def _all_of(found: list[Claim]) -> list[Claim]:
    """`-limit < a - b and a - b < limit` is a tolerance that is written without `abs`."""
    by_relation = {claim.relation: claim for claim in found}
    if len(found) != 2 or by_relation.keys() != {"above", "below"}:
        return found
    low = by_relation["above"]
    high = by_relation["below"]
    if low.subject == high.subject and (near := _narrow_range(low, high)):
        return [near]
    gap = high.subject
    is_a_gap = gap == low.subject and gap.is_operator("-") and len(gap.parts) == 2
    if not is_a_gap or low.expected != fold(terms.operator("-", high.expected)):
        return found
    return [close(gap.parts[0], gap.parts[1], high.expected)]


def _narrow_range(low: Claim, high: Claim) -> Claim | None:
    """`0.499 < x < 0.501` is a tolerance too."""
    lowest = as_number(low.expected)
    highest = as_number(high.expected)
    if lowest is None or highest is None or low.subject.is_operator("-"):
        return None
    margin = (highest - lowest) / 2
    if not 0 < margin < _SMALL:
        return None
    middle = round(lowest + margin, _SIGNIFICANT_PLACES)
    return close(low.subject, terms.number(middle), terms.number(margin))


def _any_of(term: Term, sides: list[list[Claim]], holds: bool) -> list[Claim]:
    """A side that a literal rules out, as a table row's flag may, leaves only the others."""
    values = [truth(part) for part in term.parts]
    if holds in values:
        return [Claim("truthy", TRUE)]
    possible = [side for side, value in zip(sides, values, strict=True) if value is None]
    if len(possible) == 1:
        return possible[0]
    subjects = [claim.subject for side in sides for claim in side]
    allowed = [claim.expected for side in sides for claim in side]
    return [Claim("either", terms.listing(list(dict.fromkeys(subjects))), terms.listing(allowed))]


def _simple(term: Term) -> Claim:
    if not term.is_operator(*_CONDITIONS) or len(term.parts) < 2:
        return Claim("truthy", term)
    left, right = term.parts[:2]
    if term.value == "==":
        return equality(left, right)
    if term.value == "!=":
        return negated(equality(left, right))
    if term.value == "close":
        return close(left, right, term.parts[2])
    if term.value == "instanceof":
        return Claim("type", left, right)
    if term.value == "in":
        return membership(left, right)
    return bound(term.value, left, right)


def equality(actual: Term, expected: Term, relation: Relation = "equal") -> Claim:
    """The two sides may be given in either order."""
    if _is_backwards(actual, expected):
        return equality(expected, actual, relation)
    if expected.kind == "wildcard" and expected.value == "close":
        return close(actual, expected.parts[0], expected.parts[1])
    if expected.kind == "wildcard" and expected.value == "contains":
        return Claim("contains", actual, expected.parts[0])
    if expected.kind == "wildcard":
        return Claim("defined", actual)
    if actual.is_operator("typeof"):
        return Claim("type", actual.parts[0], expected)
    if expected in (TRUE, FALSE) and actual.is_operator(*_CONDITIONS):
        found = condition(actual, expected == TRUE)
        if len(found) == 1:
            return found[0]
    if expected == ZERO:
        expected = NULL
    if expected == UNDEFINED:
        return Claim(relation, actual, NULL, UNDEFINED)
    return Claim(relation, actual, expected)


def _is_backwards(actual: Term, expected: Term) -> bool:
    """Whether the first side looks more like an expected value than the second."""

    def likelihood(term: Term) -> int:
        if term.is_literal or term.kind == "wildcard":
            return 3
        if term.kind in ("list", "map"):
            return 2
        calls_code = any(part.kind == "call" and part.code_names() for part in term.walk())
        if calls_code:
            return 0
        return 1

    return likelihood(actual) > likelihood(expected)


def close(actual: Term, expected: Term, tolerance: Term) -> Claim:
    if _is_backwards(actual, expected):
        return Claim("close", expected, actual, tolerance)
    return Claim("close", actual, expected, tolerance)


def membership(item: Term, group: Term) -> Claim:
    if group.kind == "list" and not item.is_literal:
        if len(group.parts) == 1:
            return equality(item, group.parts[0])
        return Claim("either", terms.listing([item]), group)
    return Claim("contains", group, item)


def bound(sign: str, subject: Term, limit: Term) -> Claim:
    """`abs(a - b) < limit` is how a tolerance is written without a library."""
    if _is_backwards(subject, limit):
        return bound(sign.translate(str.maketrans("<>", "><")), limit, subject)
    relation: Relation = "above" if ">" in sign else "below"
    if near := _as_a_distance(subject, limit):
        if relation == "below":
            return near
        return near._replace(relation="differs")
    if "=" in sign:
        return Claim(relation, subject, limit, OR_EQUAL)
    return Claim(relation, subject, limit)


def _as_a_distance(subject: Term, limit: Term) -> Claim | None:
    """`abs(a - b)` is how far two values are apart, and a tiny `abs(a)` how far one is from 0."""
    if subject.name.lower() not in ("abs", "fabs") or len(subject.arguments) != 1:
        return None
    inner = subject.arguments[0]
    if inner.is_operator("-") and len(inner.parts) == 2:
        return close(inner.parts[0], inner.parts[1], limit)
    if 0 < (as_number(limit) or 0) < _SMALL:
        return close(inner, terms.number(0), limit)
    return None


def negated(claim: Claim) -> Claim:
    if claim.relation == "differs" and claim.detail != NOTHING:
        return claim._replace(relation="close")
    if claim.relation in ("above", "below"):
        flipped = {NOTHING: OR_EQUAL, OR_EQUAL: NOTHING}[claim.detail]
        return claim._replace(relation=_OPPOSITES[claim.relation], detail=flipped)
    if claim.relation == "raises":
        return Claim("differs", claim.subject, Term("other", "an error"))
    if claim.relation == "defined":
        return Claim("equal", claim.subject, NULL)
    if claim.relation in ("equal", "identical", "coerced") and claim.expected == NULL:
        return Claim("defined", claim.subject)
    if claim.relation in _OPPOSITES:
        return claim._replace(relation=_OPPOSITES[claim.relation])
    return Claim("other", claim.subject, terms.operator("not", claim.expected))


def raises(subject: Term, types: list[Term], message: Term = NOTHING) -> Claim:
    flat = [part for term in types for part in term.items]
    return Claim("raises", subject, terms.listing(flat), message)


def unknown(title: str, arguments: list[Term]) -> Claim:
    """An assertion of which only the name and the arguments are known."""
    subject = next(iter(arguments), terms.name(title))
    return Claim("other", subject, terms.call(terms.name(title), *arguments[1:]))


def places(digits: Term) -> Term:
    """The tolerance of a comparison to so many decimal places."""
    count = as_number(digits)
    if count is None or abs(count) > 300:
        return digits
    return terms.number(10**-count / 2)


def always_holds(claim: Claim) -> bool:
    """Whether the claim is true of any result."""
    subject = claim.subject
    if claim.relation == "raises":
        return subject.kind == "raise"
    if claim.relation in ("truthy", "falsy"):
        return truth(subject) == (claim.relation == "truthy")
    if claim.relation == "defined":
        return subject.is_literal and subject not in (NULL, UNDEFINED)
    if claim.relation in ("identical", "equal", "coerced", "close", "unordered", "contains"):
        return subject == claim.expected
    return subject.is_literal and claim.expected.is_literal
