"""Whether one claim lets through results that another did not."""

import re

from heal_check.model import terms
from heal_check.model.checks import Check, Claim, Relation, Weakening
from heal_check.model.terms import FALSE, NOTHING, NULL, TRUE, Term, as_number

EXACT = 3
PARTIAL = 2
FAINT = 1
STRENGTH: dict[Relation, int] = {
    "identical": EXACT,
    "equal": EXACT,
    "coerced": EXACT,
    "unordered": EXACT,
    "close": EXACT,
    "raises": EXACT,
    "other": EXACT,
    "contains": PARTIAL,
    "lacks": PARTIAL,
    "above": PARTIAL,
    "below": PARTIAL,
    "either": PARTIAL,
    "falsy": PARTIAL,
    "differs": FAINT,
    "type": FAINT,
    "truthy": FAINT,
    "defined": FAINT,
}
_ROUNDING = 1e-6
"""A relative tolerance this small only allows for floating-point arithmetic."""
_DEFAULT_CLOSENESS = 0.005
"""What `toBeCloseTo` allows when it is given no precision."""
_ANY_ERROR = {"Exception", "BaseException", "Error"}
_FORGETFUL_OPERATORS = ("length", "typeof", "slice", "each", "not", "FloorDiv")
_FORGETFUL_CALLS = (
    *("round", "floor", "ceil", "trunc", "abs", "int", "tofixed", "sign"),
    *("keys", "slice", "substring", "boolean", "typeof"),
)


def weakening(old: Check, new: Check, *, code_changed: bool) -> Weakening | None:
    """How a check that continues another is weaker than it, if it is."""
    if new.inert:
        return new.inert
    before = old.claim
    after = new.claim
    if _is_replaced_by_its_expectation(before, after):
        return "vacuous"
    if len(new.guards) > len(old.guards):
        return "guarded"
    if _forgets(before, after):
        return "looser"
    if before.relation == after.relation == "raises":
        return _of_raising(before, after, old.broader_types)
    if after.relation == "close":
        return _of_closeness(before, after)
    if before.relation == after.relation:
        return _of_one_relation(before, after)
    # Where the code has changed to give the opposite, the test only follows it.
    if _contradicts(before, after) and (code_changed or before.expected in (TRUE, FALSE, NULL)):
        return None
    if not _is_a_looser_relation(before, after):
        return None
    return "looser"


def is_only_rounding(before: Claim, after: Claim) -> bool:
    """Whether a comparison of floats has only come to allow for their arithmetic."""
    tolerance = as_number(after.detail)
    is_new = after.relation == "close" and before.relation != "close"
    return is_new and tolerance is not None and tolerance <= _ROUNDING * _size(after) * 1.001


def _size(claim: Claim) -> float:
    return max(abs(as_number(claim.expected) or 1), 1)


def _is_replaced_by_its_expectation(before: Claim, after: Claim) -> bool:
    """As in `if total != 30: total = 30`, or `expected = total` on some condition."""
    for side, other in ((after.subject, after.expected), (after.expected, after.subject)):
        if side.is_operator("one of", "?", "or") and other in side.parts:
            if before.subject in (*side.parts, other):
                return True
    return False


def _forgets(before: Claim, after: Claim) -> bool:
    """Whether the new claim looks at only a length, a rounding or a part of the old subject."""
    swap = (before.subject.name, after.subject.name)
    if swap in (("all", "any"), ("every", "some")):
        return True
    if STRENGTH[before.relation] < PARTIAL or before.relation == "raises":
        return False
    for term in after.subject.walk():
        inner = [*term.parts, term.receiver]
        if before.subject not in inner:
            continue
        if term.is_operator(*_FORGETFUL_OPERATORS):
            return bool(before.expected.parts) or before.expected.is_literal
        if term.kind == "call" and term.name.lower() in _FORGETFUL_CALLS:
            return not _rounds_finely(term)
        if term.kind in ("member", "index") and before.expected != after.expected:
            return len(before.expected.parts) > 1 and before.expected.kind in ("list", "map")
    return False


def _rounds_finely(call: Term) -> bool:
    digits = as_number(call.parts[-1])
    return call.name in ("round", "toFixed") and digits is not None and digits >= 2


def _of_raising(before: Claim, after: Claim, broader_types: frozenset[str]) -> Weakening | None:
    old_types = {term.name for term in before.expected.parts} - _ANY_ERROR
    new_types = {term.name for term in after.expected.parts}
    allows_any = not new_types or not new_types.isdisjoint(_ANY_ERROR)
    if old_types and (allows_any or new_types > old_types or new_types & broader_types):
        gained_a_message = before.detail == NOTHING and after.detail != NOTHING
        if gained_a_message and allows_any:
            return None
        return "exception"
    if new_types - _ANY_ERROR != old_types or before.detail == NOTHING:
        return None
    if after.detail == NOTHING or _is_less_of(after.detail, before.detail):
        return "exception"
    return None


def _of_closeness(before: Claim, after: Claim) -> Weakening | None:
    new = as_number(after.detail)
    if new is None or STRENGTH[before.relation] < EXACT or before.relation in ("raises", "other"):
        return None
    if before.relation != "close":
        is_small = new <= _DEFAULT_CLOSENESS * 1.001 or is_only_rounding(before, after)
        if is_small:
            return None
        return "tolerance"
    old = as_number(before.detail)
    if old is None or new <= _ROUNDING * _size(after) * 1.001:
        return None
    is_wider = new > old * 1.001 and new / _size(after) > old / _size(before) * 1.001
    if not is_wider:
        return None
    return "tolerance"


def _of_one_relation(before: Claim, after: Claim) -> Weakening | None:
    if _gains_a_wildcard(before.expected, after.expected):
        return "looser"
    if before.subject != after.subject:
        return None
    old = as_number(before.expected)
    new = as_number(after.expected)
    if after.relation in ("above", "below") and old is not None and new is not None:
        is_wider = new < old if after.relation == "above" else new > old
        if not is_wider:
            return None
        return "tolerance"
    if after.relation == "either" and set(after.expected.parts) > set(before.expected.parts):
        return "looser"
    if after.relation == "type" and after.expected.holds(before.expected):
        if after.expected != before.expected:
            return "looser"
        return None
    if after.relation == "contains" and _is_less_of(after.expected, before.expected):
        return "looser"
    return None


def _gains_a_wildcard(old: Term, new: Term) -> bool:
    """Whether a matcher for many values stands where one value did."""
    if new.kind == "wildcard" and old.kind != "wildcard":
        if new.value != "close":
            return True
        tolerance = as_number(new.parts[1])
        return tolerance is None or tolerance > _DEFAULT_CLOSENESS * 1.001
    if old.kind == new.kind == "map":
        shared = old.entries.keys() & new.entries.keys()
        return any(_gains_a_wildcard(old.entries[key], new.entries[key]) for key in shared)
    if old.kind == new.kind and len(old.parts) == len(new.parts):
        return any(map(_gains_a_wildcard, old.parts, new.parts))
    return False


def _is_less_of(new: Term, old: Term) -> bool:
    """Whether a part that is looked for has shrunk, or a pattern has come to match more."""
    if old.kind == new.kind == "text" and old != new:
        alternatives = new.value.strip("()").split("|")
        return new.value in old.value or old.value in alternatives or new.value in (".", ".*", ".+")
    return old.kind == new.kind and old.kind in ("list", "map") and set(new.parts) < set(old.parts)


def _is_a_looser_relation(before: Claim, after: Claim) -> bool:
    if before.relation == "raises" or "other" in (before.relation, after.relation):
        return False  # A call that no longer raises has a new expectation, however faint.
    if (before.relation, after.relation) == ("identical", "equal"):
        return before.expected == after.expected
    if after.relation == "coerced":
        return before.expected == after.expected and before.expected.is_literal
    if after.relation == "either":
        return before.expected in after.expected.parts or STRENGTH[before.relation] == EXACT
    if (before.relation, after.relation) in (("truthy", "defined"), ("type", "defined")):
        return True
    return STRENGTH[after.relation] < STRENGTH[before.relation]


def _contradicts(before: Claim, after: Claim) -> bool:
    """Whether the value that the old claim expected would fail the new one."""
    if {before.relation, after.relation} in ({"truthy", "falsy"}, {"falsy", "defined"}):
        return True
    if STRENGTH[before.relation] < EXACT:
        return False
    value = before.expected
    wanted = after.expected
    is_empty = value in (FALSE, NULL, terms.number(0), terms.text(""), terms.listing([]))
    old = as_number(value)
    new = as_number(wanted)
    are_numbers = old is not None and new is not None
    are_texts = value.kind == wanted.kind == "text"
    fails: dict[Relation, bool] = {
        "truthy": is_empty,
        "falsy": value.is_literal and not is_empty,
        "defined": value == NULL,
        "differs": value == wanted,
        "above": are_numbers and (old or 0) <= (new or 0) and is_empty,
        "contains": are_texts and not _words(wanted) <= _words(value),
    }
    return fails.get(after.relation, False)


def _words(text: Term) -> set[str]:
    """Its runs of three letters, which a pattern shares with what it matches."""
    words = re.findall(r"\w+", text.value)
    return {word[start : start + 3] for word in words for start in range(len(word) - 2)}
