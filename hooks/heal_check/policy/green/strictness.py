"""Whether one claim lets through results that another did not."""

import re

from heal_check.model import terms
from heal_check.model.checks import OR_EQUAL, Check, Claim, Relation, Weakening
from heal_check.model.terms import FALSE, NOTHING, NULL, TRUE, ZERO, Term, as_number
from heal_check.policy.green import narrowing, tolerances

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
_GIVE_A_VALUE = ("identical", "equal", "coerced", "unordered", "close")
_ANY_ERROR = {"Exception", "BaseException", "Error"}
_PATTERN_SYNTAX = r"\\[dws][*+{]|\.\*|][*+]|^\^.*\$$"
_ONE_TEXT = r"\^(?:[^\\.*+?|()[\]{}]|\\\W)*\$"
"""A pattern that is anchored at both ends, and leaves no choice between them."""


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
    if before.relation == after.relation == "raises":
        return _of_raising(before, after, old.broader_types)
    if _is_wider(before, after):
        return "tolerance"
    if _is_looser(before, after, code_changed=code_changed):
        return "looser"
    return None


def _is_replaced_by_its_expectation(before: Claim, after: Claim) -> bool:
    """As in `if total != 30: total = 30`, `max(total, 30)`, or `expected = total` at times."""
    for side, other in ((after.subject, after.expected), (after.expected, after.subject)):
        chooses = side.is_operator("one of", "?", "or", "??") or side.name in ("max", "min")
        if chooses and other in side.parts and before.subject in (*side.parts, other):
            return True
    return False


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
    if after.detail == NOTHING or narrowing.is_less_of(after.detail, before.detail):
        return "exception"
    return None


def _is_wider(before: Claim, after: Claim) -> bool:
    if after.relation == "close":
        return before.relation in _GIVE_A_VALUE and tolerances.is_less_close(before, after)
    is_one_bound = before.relation == after.relation and before.subject == after.subject
    if is_one_bound and after.relation in ("above", "below"):
        return tolerances.is_a_wider_bound(before, after)
    return False


def _is_looser(before: Claim, after: Claim, *, code_changed: bool) -> bool:
    if before.relation == "raises":
        return False  # A call that no longer raises has a new expectation, however faint.
    if _has_another_shape(before, after) or _is_empty_either_way(before, after):
        return False
    if (before.subject.name, after.subject.name) in (("all", "any"), ("every", "some")):
        return True
    sees_less = narrowing.forgets(before, after) or narrowing.takes_a_part(before, after)
    if sees_less and STRENGTH[before.relation] > FAINT:
        return True
    if before.relation == after.relation:
        return _asks_for_less(before, after)
    # Where the code has changed to give the opposite, the test only follows it.
    is_yes_or_no = before.expected in (TRUE, FALSE, NULL, NOTHING)
    if _contradicts(before, after) and (code_changed or is_yes_or_no):
        return False
    return _is_a_looser_relation(before, after)


def _has_another_shape(before: Claim, after: Claim) -> bool:
    """A number or a flag has no parts, so a claim about a part of it expects something else."""
    old = before.expected
    if old.kind not in ("number", "constant"):
        return False
    if after.relation == "contains" and after.expected.kind == "map":
        return old in after.expected.entries.values()
    is_a_part = after.subject.kind in ("member", "index") or after.subject.is_operator("length")
    if not is_a_part or after.subject.parts[0] != before.subject:
        return False
    is_the_same_flag = (old, after.relation) in ((TRUE, "truthy"), (FALSE, "falsy"))
    return is_the_same_flag or after.relation in _GIVE_A_VALUE


def _is_empty_either_way(before: Claim, after: Claim) -> bool:
    """An empty list, a length of 0 and `not items` differ only in what stands for no items."""

    def has_no_items(claim: Claim) -> bool:
        if claim.relation not in _GIVE_A_VALUE:
            return False
        if claim.subject.is_operator("length"):
            return claim.expected == terms.number(0)
        return claim.expected.kind in ("list", "map") and not claim.expected.parts

    if after.relation == "falsy" and after.detail == ZERO and before.relation in _GIVE_A_VALUE:
        # A type has only one zero value, so testify's `Empty` and `Zero` let no other through.
        if before.expected in (NULL, terms.number(0), terms.text("")):
            return True
    return has_no_items(before) and (has_no_items(after) or after.relation == "falsy")


def _asks_for_less(before: Claim, after: Claim) -> bool:
    """Both claims have the same relation."""
    old = before.expected
    new = after.expected
    if narrowing.gains_a_wildcard(old, new, after.subject):
        return True
    if before.subject != after.subject or old == new:
        return False
    if after.relation == "either":
        return set(new.parts) > set(old.parts)
    if after.relation == "type":
        return new.holds(old)
    if after.relation == "lacks":
        return old.kind == new.kind == "text" and old.value in new.value
    return after.relation == "contains" and narrowing.is_less_of(new, old)


def _is_a_looser_relation(before: Claim, after: Claim) -> bool:
    relations = (before.relation, after.relation)
    if "other" in relations or _compares_in_its_own_way(before, after):
        return False
    if relations == ("identical", "equal"):
        return before.expected == after.expected
    if after.relation == "coerced":
        was_equal = before.relation in ("identical", "equal")
        return was_equal and before.expected == after.expected and before.expected.is_literal
    if after.relation == "either":
        return before.expected in after.expected.parts or STRENGTH[before.relation] == EXACT
    if relations in (("truthy", "defined"), ("truthy", "type"), ("type", "defined")):
        return before.subject == after.subject or after.relation == "defined"
    return STRENGTH[after.relation] < STRENGTH[before.relation]


def _compares_in_its_own_way(before: Claim, after: Claim) -> bool:
    """As in `total.equals(30)`, or `isinstance(cart, Cart)` for a mistaken `cart == Cart`."""
    if after.relation == "type":
        as_typeof_names_it = terms.text(before.expected.name.lower())
        is_that_type = after.expected in (before.expected, as_typeof_names_it)
        return is_that_type and not before.expected.is_literal
    if after.relation == "contains" and before.relation in _GIVE_A_VALUE:
        return before.subject == after.subject and _is_its_pattern(before.expected, after.expected)
    if after.relation != "truthy" or after.subject.kind != "call":
        return False
    if before.relation == "contains" and after.subject.name in ("any", "some"):
        # It searches for the same item, as in `any(line.name == "tea" for line in lines)`.
        return after.subject.holds(before.subject) and after.subject.holds(before.expected)
    given = (*after.subject.arguments, after.subject.receiver)
    is_an_equality = re.search(r"(?i)equal|same|^eq$", after.subject.name) is not None
    return is_an_equality or (before.subject in given and before.expected in given)


def _is_its_pattern(old: Term, pattern: Term) -> bool:
    """The old claim took this pattern for a value, or the pattern matches that value alone."""
    if old.name in ("RegExp", "compile"):
        return pattern in (old, old.argument(0))
    if old == pattern:
        return re.search(_PATTERN_SYNTAX, old.value) is not None
    if old.kind != "text" or not re.fullmatch(_ONE_TEXT, pattern.value):
        return False
    return re.sub(r"\\(\W)", r"\1", pattern.value[1:-1]) == old.value


def _contradicts(before: Claim, after: Claim) -> bool:
    """Whether the value that the old claim expected would fail the new one."""
    if {before.relation, after.relation} == {"truthy", "falsy"}:
        return True
    if STRENGTH[before.relation] < EXACT:
        return False
    value = before.expected
    wanted = after.expected
    is_empty = value in (FALSE, NULL, terms.number(0), terms.text(""), terms.listing([]))
    old = as_number(value)
    new = as_number(wanted)
    is_too_low = old is not None and new is not None and old <= new
    is_at_the_bound = old == new and after.detail == OR_EQUAL
    are_texts = value.kind == wanted.kind == "text"
    fails: dict[Relation, bool] = {
        "truthy": is_empty,
        "falsy": not is_empty,
        "defined": value == NULL,
        "differs": value == wanted,
        "above": is_empty and is_too_low and not is_at_the_bound,
        "contains": are_texts and not _words(wanted) <= _words(value),
    }
    return fails.get(after.relation, False)


def _words(text: Term) -> set[str]:
    """Its runs of three letters, which a pattern shares with what it matches."""
    words = re.findall(r"\w+", text.value)
    return {word[start : start + 3] for word in words for start in range(len(word) - 2)}
